// Finding points in the cells of a linear mesh, on whichever ranks those are. All calls are
// collective.
#pragma once

#include "kernels/locate/locate_kernels.h"
#include "pipeline/geometry/visits.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  const mp_mesh *mesh;
  int dimension;
  double tolerance;
  const int64_t *materials; // Of the mesh's own cells; or NULL.
  mp_pieces pieces;         // Along a Hilbert curve.
  mp_lid *piece_to_cell;
  mp_spread_tree tree;
} mp_locator;

// The cells that can hold a point, of a dimension from 1 to 3.
mp_type_set mp_searched_types(int dimension);

// Searches the mesh's cells of that dimension, of which it must have some. It borrows the mesh and
// the materials.
mp_locator mp_locator_create(const mp_mesh *mesh, int dimension, const int64_t *materials);
void mp_locator_free(mp_locator *locator);

// A place for each point in a cell of its material, or none (piece -1). `materials` may be NULL.
mp_location *mp_locator_find_within(const mp_locator *locator, const double *points,
                                    const int64_t *materials, mp_lid count);

typedef struct {
  mp_gid count;
  double farthest;
} mp_outliers;

// The same, where a point outside gets the closest place, and counts in `*outliers`. Unless it is
// NULL, `distances` gets how far each is.
mp_location *mp_locator_find(const mp_locator *locator, const double *points,
                             const int64_t *materials, mp_lid count, mp_outliers *outliers,
                             double *distances);

// For each own cell, a label of the blocks and sets of cells that it is in and that `other` names
// too. NULL if there are no such sets.
int64_t *mp_mesh_share_materials(const mp_mesh *mesh, const mp_schema *other);
// A vertex has the lowest material of its cells. NULL gives NULL.
int64_t *mp_mesh_vert_materials(const mp_mesh *mesh, const int64_t *of_cells);
// The lowest above `after` on any rank, or -1 if there is none.
int64_t mp_material_after(const int64_t *materials, mp_lid count, int64_t after);
