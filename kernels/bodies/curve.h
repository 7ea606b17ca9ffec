#pragma once

#include "kernels/launch.h"

typedef struct {
  const double *points;
  int axis;
  uint64_t flip; // All ones finds the greatest.
} mp_least_coordinate_args;

MP_REDUCER(mp_least_coordinate, MP_LEAST, vert) {
  return mp_ordered_bits_of(a->points[3 * vert + a->axis]) ^ a->flip;
}

typedef struct {
  const double *points;
  const uint8_t *steps; // steps[8 state + octant] = 8 (next state) + the octant's place
  double low[3], cells_per_length;
  int levels;
  uint64_t *keys;
} mp_key_points_args;

MP_KERNEL(mp_key_points, vert) {
  const uint32_t last_cell = (1U << a->levels) - 1;
  uint32_t cell[3];
  for (int axis = 0; axis < 3; axis++) {
    const double place = (a->points[3 * vert + axis] - a->low[axis]) * a->cells_per_length;
    cell[axis] =
        place < last_cell ? (uint32_t)MP_MAX(place, 0) : last_cell; // NaN from an empty box too
  }
  uint64_t key = 0;
  uint32_t step = 0;
  for (int level = a->levels - 1; level >= 0; level--) {
    const uint32_t octant =
        (cell[0] >> level & 1) | (cell[1] >> level & 1) << 1 | (cell[2] >> level & 1) << 2;
    step = a->steps[(step & ~7U) | octant];
    key = key << 3 | (step & 7);
  }
  a->keys[vert] = key;
}
