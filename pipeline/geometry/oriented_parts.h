// Solids or polygons, in parts that are connected through sides which just two cells share.
// Consistently oriented neighbours run round their shared side in opposite senses, which spreads
// one orientation through each part. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/equivalence.h"

typedef struct {
  mp_equivalence parts;
  // 1 if a cell is oriented like the first of its part, -1 if not, and 0 in a one-sided part.
  int32_t *relative_signs;
  mp_gid one_sided_cells;
} mp_oriented_parts;

// Of the solids if there are any, or else of the polygons. If `joins` flags vertices, own and
// ghost, only the sides that have one of those connect.
mp_oriented_parts mp_oriented_parts_create(const mp_mesh *mesh, const int32_t *joins);
void mp_oriented_parts_free(mp_oriented_parts *orientation);

// The parts without `joins`. The mesh keeps them until its topology changes.
const mp_oriented_parts *mp_oriented_parts_of(mp_mesh *mesh);

// For each cell, the sum over its part of values that change sign with a cell's orientation, as if
// all the others were oriented like this one. It overwrites the values.
int64_t *mp_sum_oriented(const mp_oriented_parts *orientation, int64_t *values);
