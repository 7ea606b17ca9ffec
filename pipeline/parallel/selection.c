#include "pipeline/parallel/selection.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/mesh/order_kernels.h"
#include "pipeline/parallel/comm.h"

int64_t mp_sampling_stride(mp_gid rows) {
  enum { SAMPLES_PER_RANK = 4096, LEAST_STRIDE = 4 };
  return MP_MAX(rows / ((int64_t)mp_ranks() * SAMPLES_PER_RANK), LEAST_STRIDE);
}

mp_lid *mp_sample_rows(mp_gid first, mp_lid rows, int64_t stride, mp_lid *samples) {
  *samples = (mp_lid)((rows + stride - 1) / stride);
  mp_lid *sample_to_row = MP_NEW(mp_lid, *samples);
  MP_LAUNCH(mp_pick_samples, *samples, first, rows, *samples, sample_to_row);
  return sample_to_row;
}

int64_t *mp_count_all_below(const uint64_t *sorted, mp_lid count, const int64_t *limits,
                            int limit_count) {
  int64_t *below = mp_count_below((const int64_t *)sorted, count, limits, limit_count);
  mp_comm_reduce_each(MP_OP_SUM, (uint64_t *)below, limit_count);
  return below;
}

// Finds all the keys together, a digit at a time from the highest. Few keys get wide digits.
int64_t *mp_select_keys(const uint64_t *sorted, mp_lid count, int key_bits,
                        const int64_t *positions, int wanted) {
  enum { PROBE_BITS = 8 };
  const int widest = MP_MAX(PROBE_BITS - mp_bits_below(wanted), 1);
  int64_t *keys = MP_HOST_NEW(int64_t, wanted);
  MP_HOST_SCRATCH int64_t *limits = MP_HOST_NEW(int64_t, (int64_t)wanted << widest);
  for (int shift = key_bits; shift > 0;) {
    const int width = MP_MIN(widest, shift), probes = (1 << width) - 1;
    shift -= width;
    for (int at = 0; at < wanted * probes; at++)
      limits[at] = keys[at / probes] + ((int64_t)(at % probes + 1) << shift);
    MP_HOST_SCRATCH int64_t *below = mp_count_all_below(sorted, count, limits, wanted * probes);
    for (int at = 0; at < wanted * probes; at++)
      if (below[at] <= positions[at / probes])
        keys[at / probes] = limits[at];
  }
  return keys;
}

int64_t *mp_even_positions(mp_lid count, int parts) {
  const int64_t total = mp_comm_sum(count);
  int64_t *positions = MP_HOST_NEW(int64_t, parts);
  for (int part = 0; part < parts; part++)
    positions[part] = total * part / parts;
  return positions;
}

int64_t *mp_find_splitters(uint64_t *keys, mp_lid count, int key_bits) {
  MP_SCRATCH uint64_t *sorted = keys;
  mp_free(mp_sort(&sorted, count, key_bits));
  MP_HOST_SCRATCH int64_t *positions = mp_even_positions(count, mp_ranks());
  return mp_select_keys(sorted, count, key_bits, positions + 1, mp_ranks() - 1);
}
