// The steps of smoothing besides the sweep.
#pragma once

#include "kernels/launch.h"

#include <math.h>

typedef struct {
  const double *from;
  double factor;
  double *to;
} mp_scale_values_args;

MP_KERNEL(mp_scale_values, at) {
  a->to[at] = a->factor * a->from[at];
}

typedef struct {
  const double *displacements;
  double *values;
} mp_displace_args;

// Adding a zero would turn a pinned -0 into 0.
MP_KERNEL(mp_displace, at) {
  if (a->displacements[at] != 0)
    a->values[at] += a->displacements[at];
}

typedef struct {
  double *values;
} mp_round_to_float_args;

MP_KERNEL(mp_round_to_float, at) {
  a->values[at] = (double)(float)a->values[at];
}

typedef struct {
  const double *before, *after;
} mp_longest_move_args;

// The bits of the squared length, which order as the lengths do. NaN counts as infinite.
MP_REDUCER(mp_longest_move, MP_GREATEST, vert) {
  double squared = 0;
  for (int64_t at = 3 * vert; at < 3 * vert + 3; at++)
    squared += (a->after[at] - a->before[at]) * (a->after[at] - a->before[at]);
  return mp_bits_of(squared >= 0 ? squared : (double)INFINITY);
}
