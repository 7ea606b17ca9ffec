// Sums of reals by class, in a fixed point that suits each class's largest term.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/powers.h"

enum { MP_EXPONENTS = 2047, MP_EXPONENT_BIAS = 1023 };

typedef struct {
  const double *values;
  int64_t *ranks;
} mp_rank_sizes_args;

// Ranks the values by falling exponent, so that a minimum finds a class's largest.
MP_KERNEL(mp_rank_sizes, row) {
  const int64_t exponent = (int64_t)(mp_bits_of(fabs(a->values[row])) >> 52);
  a->ranks[row] = MP_EXPONENTS - (exponent < MP_EXPONENTS ? exponent : 0);
}

typedef struct {
  const int64_t *least_ranks, *counts;
} mp_class_units;

// The exponent of a unit in which the class's sum stays below 2^62.
MP_INLINE int64_t mp_unit_of_class(const mp_class_units *units, int64_t label) {
  const int64_t exponent = MP_EXPONENTS - MP_EXPONENT_BIAS - units->least_ranks[label];
  return MP_MAX(exponent + 1 + mp_bits_below(units->counts[label]) - 62, -1000);
}

typedef struct {
  mp_class_units units;
  const mp_lid *row_to_label;
  const double *values;
  int64_t *terms;
} mp_fix_terms_args;

MP_KERNEL(mp_fix_terms, row) {
  const double term =
      a->values[row] * mp_two_to_the(-mp_unit_of_class(&a->units, a->row_to_label[row]));
  a->terms[row] = fabs(term) < 0x1p62 ? (int64_t)term : 0;
}

typedef struct {
  mp_class_units units;
  const int64_t *fixed;
  double *sums;
} mp_unfix_sums_args;

MP_KERNEL(mp_unfix_sums, label) {
  a->sums[label] = (double)a->fixed[label] * mp_two_to_the(mp_unit_of_class(&a->units, label));
}
