// Runs of points whose keys on the Hilbert curve tie, and zooming into each to tell them apart.
#pragma once

#include "kernels/backend/launch.h"

#include <math.h>

enum { MP_ZOOM_LEVELS = 10 }; // Their 30 bits leave room in a key for the run's number.

// Keeps differences of coordinates finite, and their ordered bits below MP_HIGHEST.
#define MP_BOUNDS_SCALE 0x1p-10

typedef struct {
  const uint64_t *sorted;
  mp_lid longest;
} mp_has_long_tie_args;

// Nonzero if more than `longest` keys are equal. Launch it on all but the last `longest`.
MP_REDUCER(mp_has_long_tie, MP_OP_OR, at) {
  return a->sorted[at] == a->sorted[at + a->longest];
}

typedef struct {
  const int64_t *sorted;
  mp_lid count, longest;
  int32_t *is_tied, *begins_run;
} mp_flag_long_ties_args;

MP_KERNEL(mp_flag_long_ties, at) {
  const int64_t key = a->sorted[at], near = MP_MAX(at - a->longest, 0);
  const int64_t begin = near + mp_upper_bound(a->sorted + near, at - near, key - 1);
  a->is_tied[at] = begin + a->longest < a->count && a->sorted[begin + a->longest] == key;
  a->begins_run[at] = begin == at;
}

typedef struct {
  const double *points;
  const mp_lid *runs_before;
  int64_t *bounds;
} mp_bound_runs_args;

// A run's bounds are its least coordinates, then its least negated ones, as signed ordered bits.
MP_KERNEL(mp_bound_runs, at) {
  int64_t *bounds = a->bounds + 6 * (int64_t)(a->runs_before[at + 1] - 1);
  for (int side = 0; side < 6; side++) {
    const double value =
        (side < 3 ? MP_BOUNDS_SCALE : -MP_BOUNDS_SCALE) * a->points[3 * at + side % 3];
    mp_atomic_lower(&bounds[side], (int64_t)(mp_ordered_bits_of(value) ^ MP_SIGN_BIT));
  }
}

typedef struct {
  double *points;
  const mp_lid *runs_before;
  const int64_t *bounds;
} mp_zoom_into_runs_args;

// Scales each run into the unit cube. Nonzero if any run has an extent.
MP_REDUCER(mp_zoom_into_runs, MP_OP_OR, at) {
  const int64_t *bounds = a->bounds + 6 * (int64_t)(a->runs_before[at + 1] - 1);
  double low[3], side = 0;
  for (int axis = 0; axis < 3; axis++) {
    low[axis] = mp_real_of_ordered((uint64_t)bounds[axis] ^ MP_SIGN_BIT);
    side = fmax(side, -mp_real_of_ordered((uint64_t)bounds[3 + axis] ^ MP_SIGN_BIT) - low[axis]);
  }
  for (int axis = 0; axis < 3; axis++)
    a->points[3 * at + axis] =
        side > 0 ? (MP_BOUNDS_SCALE * a->points[3 * at + axis] - low[axis]) / side : 0;
  return side > 0;
}

typedef struct {
  const mp_lid *runs_before;
  uint64_t *keys;
} mp_prefix_runs_args;

MP_KERNEL(mp_prefix_runs, at) {
  a->keys[at] |= (uint64_t)(a->runs_before[at + 1] - 1) << 3 * MP_ZOOM_LEVELS;
}
