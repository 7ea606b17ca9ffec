// Reductions of real values whose results do not depend on order.
#pragma once

#include "kernels/backend/launch.h"

#include <math.h>

typedef struct {
  const double *values;
  const int32_t *is_counted; // NULL counts all.
} mp_sample;

typedef struct {
  mp_sample sample;
} mp_largest_size_args;

// The bits of the largest absolute value.
MP_REDUCER(mp_largest_size, MP_OP_MAX, at) {
  return !a->sample.is_counted || a->sample.is_counted[at] ? mp_bits_of(fabs(a->sample.values[at]))
                                                           : 0;
}

enum { MP_LIMB_BITS = 24, MP_LIMBS = 3 }; // So 2^39 values can be summed.

typedef struct {
  mp_sample sample;
  double unit; // No value is larger.
  int power;   // 0 counts them.
  int limb;
} mp_sum_limb_args;

// Sums one limb of the fixed-point (value / unit)^power, in two's complement, and so exactly.
MP_REDUCER(mp_sum_limb, MP_OP_SUM, at) {
  if (a->sample.is_counted && !a->sample.is_counted[at])
    return 0;
  double rest = 1;
  for (int factor = 0; factor < a->power; factor++)
    rest *= a->sample.values[at] / a->unit;
  int64_t digits = 0;
  for (int limb = 0; limb <= a->limb; limb++) {
    rest = (rest - (double)digits) * (1 << MP_LIMB_BITS);
    digits = (int64_t)rest;
  }
  return (uint64_t)digits;
}
