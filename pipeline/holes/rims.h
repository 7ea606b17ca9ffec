// A surface's holes, each whole on one rank.
#pragma once

#include "kernels/holes/rims_kernels.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  mp_lid count, rim_count;
  mp_hole *holes;       // Those to be filled, in an order that does not depend on the ranks.
  mp_lid *hole_to_cell; // For each, an own cell from whose id its new rows derive theirs.
  mp_rim_point *rim;
  mp_lid *point_to_hole;
  mp_gid loops[MP_LOOP_KINDS]; // On all ranks.
} mp_holes;

// Collective. `marks` are those of mp_mesh_mark_outline.
mp_holes mp_mesh_find_holes(const mp_mesh *mesh, const int64_t *marks, int64_t max_edges);
void mp_holes_free(mp_holes *holes);
