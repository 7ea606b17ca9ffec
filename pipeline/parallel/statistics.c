#include "pipeline/parallel/statistics.h"

#include "kernels/backend/memory.h"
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

double mp_sum_up_to(mp_sample sample, mp_lid rows, double largest) {
  if (largest == 0 || !isfinite(largest))
    return largest;
  const int exponent = MP_MAX(ilogb(largest) + 1 - MP_LIMB_BITS, -1000);
  const int64_t batches = ((int64_t)rows + MP_SUM_BATCH - 1) / MP_SUM_BATCH;
  MP_SCRATCH int64_t *limbs = MP_NEW(int64_t, MP_LIMBS *batches);
  MP_LAUNCH(mp_sum_batches, batches, .sample = sample, .rows = rows, .batches = batches,
            .stride = mp_backend()->is_host ? 1 : batches, .scale = ldexp(1, -exponent),
            .limbs = limbs);
  uint64_t sums[MP_LIMBS];
  for (int limb = 0; limb < MP_LIMBS; limb++)
    sums[limb] = MP_LAUNCH(mp_sum_integers, batches, limbs, limb * batches);
  mp_comm_reduce_each(MP_OP_SUM, sums, MP_LIMBS);
  double sum = 0;
  for (int limb = MP_LIMBS - 1; limb >= 0; limb--)
    sum = sum / (1 << MP_LIMB_BITS) + (double)(int64_t)sums[limb];
  return ldexp(sum, exponent);
}

double mp_sum_of(mp_sample sample, mp_lid rows) {
  return mp_sum_up_to(sample, rows, mp_largest_of(sample, rows));
}

int64_t mp_count_flags(const int32_t *flags, mp_lid rows) {
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_count_raised, rows, flags));
}
