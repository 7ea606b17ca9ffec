// Finding the parts of a mesh, and dropping the small ones. Parts are connected through vertices.
// All calls are collective.
#pragma once

#include "pipeline/parallel/equivalence.h"
#include "pipeline/topology/clean.h"

// The parts of some cells that use the mesh's vertices. Unless `first_ids` is NULL, it gets an
// array with the lowest vertex id of each label.
mp_equivalence mp_mesh_find_parts(const mp_mesh *mesh, const mp_cells *cells, mp_gid **first_ids);

int64_t mp_mesh_count_parts(const mp_mesh *mesh);

typedef struct {
  int64_t min_cells; // Smaller parts are dropped.
  int64_t largest;   // Only so many of the largest parts stay; 0 for no limit.
} mp_islands_options;

typedef struct {
  int64_t parts, kept_parts;
  mp_removal removal;
} mp_islands_result;

mp_islands_result mp_mesh_drop_islands(mp_mesh *mesh, const mp_islands_options *options);
