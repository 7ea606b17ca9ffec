// Sine, cosine and arc cosine from + - * / and sqrt alone. Those of the C libraries and of CUDA
// differ in the last bit, which would change the output.
#pragma once

#include "kernels/base/base.h"

#include <math.h>

#define MP_PI 3.14159265358979323846

// Taylor's series of the sine (power 1) or cosine (power 0), for |x| <= pi / 4.
MP_INLINE double mp_trig_series(double x, int power) {
  double sum = 1;
  for (int term = 18 + power; term > power; term -= 2)
    sum = 1 - sum * (x * x) / (term * (term - 1));
  return power ? x * sum : sum;
}

// sin(x + quarter_turns pi / 2), for |x| below about 1e9.
MP_INLINE double mp_turned_sin(double x, int quarter_turns) {
  // Cody-Waite reduction: pi / 2 in three parts, the first two so short that multiples are exact.
  const double high = 0x1.921fb4p+0, middle = 0x1.4442dp-24, low = 0x1.8469898cc517p-48;
  const double nearest = floor(x * (2 / MP_PI) + 0.5);
  const double rest = x - nearest * high - nearest * middle - nearest * low;
  const int64_t quadrant = ((int64_t)nearest + quarter_turns) & 3;
  const double value = mp_trig_series(rest, quadrant % 2 == 0);
  return quadrant < 2 ? value : -value;
}

MP_INLINE double mp_sin(double x) {
  return mp_turned_sin(x, 0);
}

MP_INLINE double mp_cos(double x) {
  return mp_turned_sin(x, 1);
}

// For 0 <= x <= 1. Newton's method on sin(angle / 2), whose slope stays away from zero.
MP_INLINE double mp_acos(double x) {
  const double target = sqrt((1 - x) / 2);
  double half = target;
  for (int step = 0; step < 8; step++)
    half -= (mp_sin(half) - target) / mp_cos(half);
  return 2 * half;
}
