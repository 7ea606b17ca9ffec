// Putting new vertices on the smooth surface through the old ones. All calls are collective.
#pragma once

#include "kernels/mesh/interpolate_kernels.h"
#include "pipeline/mesh/mesh.h"

// The keys that `refine` and `order` share.
typedef struct {
  bool curved;
  double feature_angle; // NaN for the default.
} mp_curving_options;

void mp_curving_check(const mp_curving_options *options);

// For each edge, the way from its middle to the surface. The mesh must have its overlap.
double *mp_mesh_find_curve_offsets(const mp_mesh *mesh, const mp_curving_options *options,
                                   const mp_edge_point *edges, mp_lid count);

typedef struct {
  mp_gid curved_points, held_back;
} mp_curving_result;

// Gives the mesh a hidden field of offsets for its own vertices, which travels with them.
void mp_mesh_keep_offsets(mp_mesh *mesh, MP_TAKES double *offsets);

// Removes that field, and moves the vertices by it, as far as no cell comes near inverting.
mp_curving_result mp_mesh_bend(mp_mesh *mesh);
