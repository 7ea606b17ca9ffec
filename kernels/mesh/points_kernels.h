#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"

typedef struct {
  double *values;
} mp_round_to_float_args;

MP_KERNEL(mp_round_to_float, at) {
  a->values[at] = mp_nearest_float(a->values[at]);
}

typedef struct {
  const double *before, *after;
} mp_longest_move_args;

// Finds the largest squared distance, as bits, which order as it does. NaN counts as infinite.
MP_REDUCER(mp_longest_move, MP_OP_MAX, vert) {
  double squared = 0;
  for (int64_t at = 3 * vert; at < 3 * vert + 3; at++)
    squared += (a->after[at] - a->before[at]) * (a->after[at] - a->before[at]);
  return mp_bits_of(squared >= 0 ? squared : (double)INFINITY);
}
