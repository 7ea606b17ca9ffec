// Where a mesh's vertices may slide. All calls are collective.
#pragma once

#include "kernels/mesh/features.h"
#include "pipeline/geometry/closest_point.h"
#include "pipeline/mesh/overlap.h"

// What an operation lets a boundary's vertices do.
enum { MP_BOUNDARY_FIXED, MP_BOUNDARY_SLIDE, MP_BOUNDARY_FREE };

// A surface's own cells; or a volume's outer faces, faces between regions, and tagged facets and
// lines, each once. `mesh_cells` uses the mesh's vertices, and everything else the overlap's.
typedef struct {
  bool is_of_volume;
  mp_cells mesh_cells;
  mp_gid *cell_ids; // Of `mesh_cells`.
  mp_shared_cells shared;
  mp_stars stars;
  mp_feature_edges features; // In a volume, a vertex on no feature lists its boundary neighbours.
} mp_boundary;

// `regions` has a label for each own cell, or is NULL. The mesh must have its overlap, and
// `points` are the overlap's.
mp_boundary mp_boundary_find(const mp_mesh *mesh, const double *points, const uint64_t *regions,
                             double crease_cosine, double corner_cosine);

// The first step of mp_boundary_find. Each own cell's label is its region; for a cell below the
// mesh's dimension, its tags are hashed in too.
uint64_t *mp_mesh_label_cells(const mp_mesh *mesh, const uint64_t *regions);

// The second step of mp_boundary_find, from those labels.
mp_boundary mp_boundary_of_labels(const mp_mesh *mesh, const double *points,
                                  const uint64_t *cell_labels, double crease_cosine,
                                  double corner_cosine, bool lists_plain_edges);
void mp_boundary_free(mp_boundary *boundary);

// A boundary's shape when this was created, onto which sliding vertices are projected back.
typedef struct {
  const mp_boundary *boundary;
  mp_closest_point_tree features, faces;
  int32_t *is_released; // Ridge vertices that are not projected; or NULL.
} mp_boundary_projector;

mp_boundary_projector mp_boundary_projector_create(const mp_mesh *mesh, const mp_boundary *boundary,
                                                   const double *points);
void mp_boundary_projector_free(mp_boundary_projector *projector);

// Releases the lines where three or more faces meet, whose steps then are smoothed away.
void mp_boundary_projector_release_junctions(mp_boundary_projector *projector);

// Projects own ridge vertices onto the feature edges, and a volume's other sliding vertices onto
// its faces. `is_asked` flags which to project, or is NULL for all.
void mp_boundary_projector_apply(const mp_boundary_projector *projector, const int32_t *is_asked,
                                 double *points);
