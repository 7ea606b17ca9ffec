// Logarithms, exponentials and roots from + - * / alone, for the same reason as in trig.h.
#pragma once

#include "kernels/base/base.h"

#include <math.h>

#define MP_LN_2 0.6931471805599453

// For exponents from -1022 to 1023.
MP_INLINE double mp_two_to_the(int64_t exponent) {
  return mp_real_of((uint64_t)(exponent + 1023) << 52);
}

// For a positive normal number.
MP_INLINE double mp_ln(double x) {
  const int64_t exponent = (int64_t)(mp_bits_of(x * 1.4142135623730951) >> 52) - 1023;
  const double near_one = x / mp_two_to_the(exponent), s = (near_one - 1) / (near_one + 1);
  double sum = 0;
  for (int term = 21; term > 0; term -= 2)
    sum = sum * (s * s) + 1.0 / term;
  return 2 * s * sum + (double)exponent * MP_LN_2;
}

// For |x| below 700.
MP_INLINE double mp_exp(double x) {
  const double exponent = floor(x * (1 / MP_LN_2) + 0.5), rest = x - exponent * MP_LN_2;
  double sum = 1;
  for (int term = 13; term > 0; term--)
    sum = 1 + sum * rest * (1.0 / term);
  return sum * mp_two_to_the((int64_t)exponent);
}

MP_INLINE double mp_power(double x, double exponent) {
  return x > 1e-300 ? mp_exp(exponent * mp_ln(x)) : 0;
}

// Sums of terms that are rounded to one grid are exact, and so do not depend on their order. A grid
// has 2^-32 of `largest`, and serves 2^18 terms of up to that size.
typedef struct {
  double shift;
} mp_sum_grid;

MP_INLINE mp_sum_grid mp_sum_grid_for(double largest) {
  const mp_sum_grid grid = {0x1.8p20 * mp_real_of(mp_bits_of(largest) >> 52 << 52)};
  return grid;
}

MP_INLINE double mp_on_grid(mp_sum_grid grid, double term) {
  return (term + grid.shift) - grid.shift;
}
