// Closing a surface's holes with triangles of the size of those around, smoothly joined.
#pragma once

#include "pipeline/mesh/mesh.h"

enum { MP_LONGEST_HOLE = 100000 };

typedef struct {
  int64_t max_edges; // -1 for MP_LONGEST_HOLE, which is also its limit.
} mp_fill_holes_options;

typedef struct {
  mp_gid filled, left, merged_points, fins, added_points, added_cells;
} mp_fill_holes_result;

// Collective.
mp_fill_holes_result mp_mesh_fill_holes(mp_mesh *mesh, const mp_fill_holes_options *options);
