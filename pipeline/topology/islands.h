// Dropping the small parts of a mesh. Parts are connected through vertices.
#pragma once

#include "pipeline/topology/clean.h"

typedef struct {
  int64_t min_cells, largest; // Keep parts of this size, and only so many. 0 switches either off.
} mp_islands_options;

typedef struct {
  int64_t parts, kept_parts;
  mp_removal removal;
} mp_islands_result;

// Collective.
mp_islands_result mp_mesh_drop_islands(mp_mesh *mesh, const mp_islands_options *options);

// Collective.
int64_t mp_mesh_count_parts(const mp_mesh *mesh);
