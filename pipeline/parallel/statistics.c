#include "pipeline/parallel/statistics.h"

#include "pipeline/parallel/comm.h"

double mp_largest_of(mp_sample sample, mp_lid rows) {
  return mp_real_of(mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_largest_size, rows, sample)));
}

static double sum_of_powers(mp_sample sample, mp_lid rows, double unit, int power) {
  double sum = 0;
  for (int limb = power > 0 ? MP_LIMBS - 1 : 0; limb >= 0; limb--)
    sum = (sum +
           (double)mp_comm_sum((int64_t)MP_LAUNCH(mp_sum_limb, rows, sample, unit, power, limb))) /
          (1 << MP_LIMB_BITS);
  return sum;
}

double mp_mean_of(mp_sample sample, mp_lid rows, int power) {
  const double unit = mp_largest_of(sample, rows);
  if (unit == 0 || isinf(unit))
    return unit;
  double mean = sum_of_powers(sample, rows, unit, power) / sum_of_powers(sample, rows, unit, 0);
  for (int factor = 0; factor < power; factor++)
    mean *= unit;
  return mean;
}
