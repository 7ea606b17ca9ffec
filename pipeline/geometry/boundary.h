// Where a mesh's vertices may slide. All calls are collective.
#pragma once

#include "kernels/mesh/features.h"
#include "pipeline/geometry/closest_point.h"
#include "pipeline/mesh/mesh.h"

// A surface's own cells; or a volume's outer faces, faces between regions, and tagged facets and
// lines, each once. All but `mesh_cells` are of the mesh's partition.
typedef struct {
  bool is_of_volume;
  mp_cells mesh_cells, cells;
  mp_stars stars;
  mp_feature_edges
      features; // In a volume, a vertex off the lines lists its neighbours in the boundary.
} mp_boundary;

// `regions` has a label for each own cell, or is NULL. `points` are the partition's.
mp_boundary mp_boundary_find(mp_mesh *mesh, const double *points, const uint64_t *regions,
                             double crease_cosine, double corner_cosine);
void mp_boundary_free(mp_boundary *boundary);

// The shape of a boundary, for sliding vertices to return to.
typedef struct {
  const mp_boundary *boundary;
  mp_closest_point_tree features, faces;
} mp_boundary_projector;

mp_boundary_projector mp_boundary_projector_create(const mp_mesh *mesh, const mp_boundary *boundary,
                                                   const double *points);
void mp_boundary_projector_free(mp_boundary_projector *projector);

// Projects the own vertices that slide: the flagged ones, or all if the flags are NULL.
void mp_boundary_projector_apply(const mp_boundary_projector *projector, const int32_t *is_asked,
                                 double *points);
