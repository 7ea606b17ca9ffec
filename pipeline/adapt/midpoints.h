// Adding vertices at the middles of edges. All calls are collective.
#pragma once

#include "kernels/adapt/split_kernels.h"
#include "pipeline/adapt/curving.h"
#include "pipeline/parallel/equivalence.h"

// Call it before looking at any row: it may move them.
void mp_mesh_prepare_for_midpoints(mp_mesh *mesh, const mp_curving_options *curving);

// The new local index of each old vertex, and of each edge's midpoint.
typedef struct {
  mp_lid *old_to_new, *edge_to_midpoint;
} mp_new_verts;

// Adds midpoints, with their fields, on the marked edges, or on all if `is_marked` is NULL. The
// caller must rewrite the cells, and if they are to be curved, call mp_mesh_bend.
mp_new_verts mp_mesh_add_midpoints(mp_mesh *mesh, const mp_edges *edges,
                                   const mp_equivalence *copies, const int32_t *is_marked,
                                   const mp_curving_options *curving);
