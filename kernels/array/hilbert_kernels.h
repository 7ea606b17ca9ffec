#pragma once

#include "kernels/backend/launch.h"

enum { MP_BOUNDS_BATCH = 32, MP_HILBERT_STATES = 24 };

typedef struct {
  const double *points;
  int64_t count;
  int64_t *bounds; // Those of mp_bounds_measure, with their sign bits flipped.
} mp_lower_bounds_args;

// Extends the bounds by MP_BOUNDS_BATCH points.
MP_KERNEL(mp_lower_bounds, batch) {
  uint64_t bounds[6] = {MP_NOTHING, MP_NOTHING, MP_NOTHING, MP_NOTHING, MP_NOTHING, MP_NOTHING};
  const int64_t end = MP_MIN((batch + 1) * MP_BOUNDS_BATCH, a->count);
  for (int64_t vert = batch * MP_BOUNDS_BATCH; vert < end; vert++)
    for (int axis = 0; axis < 3; axis++) {
      const uint64_t bits = mp_ordered_bits_of(a->points[3 * vert + axis]);
      bounds[axis] = MP_MIN(bounds[axis], bits);
      bounds[3 + axis] = MP_MIN(bounds[3 + axis], ~bits);
    }
  for (int at = 0; at < 6; at++)
    mp_atomic_lower(&a->bounds[at], (int64_t)(bounds[at] ^ MP_SIGN_BIT));
}

// The Hilbert curve as a state machine. A subcube's index holds its x, y and z, from low bits up.
typedef struct {
  uint8_t by_one[MP_HILBERT_STATES * 8]; // [8 state + octant] = 8 (next state) + the octant's place
  uint16_t by_two[MP_HILBERT_STATES * 64]; // The same for the 64 cubes that are two levels down.
} mp_hilbert_steps;

typedef struct {
  const double *points;
  const mp_hilbert_steps *steps;
  double low[3], cells_per_length;
  int levels;
  uint64_t *keys;
} mp_key_points_args;

// Computes Hilbert keys two levels at a time, after a single level if their number is odd.
MP_KERNEL(mp_key_points, vert) {
  const uint32_t last_cell = (1U << a->levels) - 1;
  uint32_t cell[3];
  for (int axis = 0; axis < 3; axis++) {
    const double place = (a->points[3 * vert + axis] - a->low[axis]) * a->cells_per_length;
    // A box with no extent gives NaN, which goes to the last cell.
    cell[axis] = place < last_cell ? (uint32_t)MP_MAX(place, 0) : last_cell;
  }
  int level = a->levels / 2 * 2;
  const uint32_t octant = cell[0] >> level | cell[1] >> level << 1 | cell[2] >> level << 2;
  uint32_t step = level < a->levels ? a->steps->by_one[octant] : 0;
  uint64_t key = step & 7;
  for (step = step / 8 * 64; (level -= 2) >= 0; key = key << 6 | (step & 63)) {
    const uint32_t cube =
        (cell[0] >> level & 3) | (cell[1] >> level & 3) << 2 | (cell[2] >> level & 3) << 4;
    step = a->steps->by_two[(step & ~63U) | cube];
  }
  a->keys[vert] = key;
}
