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

typedef struct {
  mp_gid count;
  double farthest;
} mp_outliers;

// A place for each point, in a cell of its material. `materials` must be NULL if the locator has
// none. A point outside gets the closest place, and counts in `*outliers`. Unless it is NULL,
// `distances` gets how far each point is from its place.
mp_location *mp_locator_find(const mp_locator *locator, const double *points,
                             const int64_t *materials, mp_lid count, mp_outliers *outliers,
                             double *distances);
