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

enum { MP_SUM_BATCH = 32 };

typedef struct {
  mp_sample sample;
  int64_t rows, batches;
  int64_t stride; // A batch's rows are `stride` apart: 1 suits a CPU, `batches` a GPU.
  double scale;   // Takes every value below 2^MP_LIMB_BITS.
  int64_t *limbs; // Limb by limb, each for all batches.
} mp_sum_batches_args;

// Sums every limb of the values in one pass over them.
MP_KERNEL(mp_sum_batches, batch) {
  int64_t sums[MP_LIMBS] = {0, 0, 0};
  int64_t row = a->stride == 1 ? batch * MP_SUM_BATCH : batch;
  for (int at = 0; at < MP_SUM_BATCH && row < a->rows; at++, row += a->stride) {
    if (a->sample.is_counted && !a->sample.is_counted[row])
      continue;
    double rest = a->sample.values[row] * a->scale;
    for (int limb = 0; limb < MP_LIMBS; limb++) {
      const int64_t digits = (int64_t)rest;
      sums[limb] += digits;
      rest = (rest - (double)digits) * (1 << MP_LIMB_BITS);
    }
  }
  for (int limb = 0; limb < MP_LIMBS; limb++)
    a->limbs[limb * a->batches + batch] = sums[limb];
}

typedef struct {
  const int64_t *values;
  int64_t first;
} mp_sum_integers_args;

MP_REDUCER(mp_sum_integers, MP_OP_SUM, at) {
  return (uint64_t)a->values[a->first + at];
}

typedef struct {
  const int32_t *flags;
} mp_count_raised_args;

MP_REDUCER(mp_count_raised, MP_OP_SUM, at) {
  return a->flags[at] != 0;
}
