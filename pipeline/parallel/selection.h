// Order statistics of keys that are spread over the ranks. No rank ever sees another's keys.
#pragma once

#include "kernels/base/base.h"

// A stride for mp_sample_rows that leaves each rank enough samples to split `rows` within about 3%.
int64_t mp_sampling_stride(mp_gid rows);

// One of each `stride` rows. `first` seeds the choice.
mp_lid *mp_sample_rows(mp_gid first, mp_lid rows, int64_t stride, mp_lid *samples);

// Collective. For each limit, how many keys of all ranks lie below it.
MP_HOST int64_t *mp_count_all_below(const uint64_t *sorted, mp_lid count,
                                    MP_HOST const int64_t *limits, int limit_count);

// Collective. The keys at these positions in the order of all ranks' keys. `key_bits` is below 64.
MP_HOST int64_t *mp_select_keys(const uint64_t *sorted, mp_lid count, int key_bits,
                                MP_HOST const int64_t *positions, int wanted);

// Collective. The positions at which each of `parts` equal parts of all ranks' keys begins.
MP_HOST int64_t *mp_even_positions(mp_lid count, int parts);

// Collective. The `ranks - 1` keys that cut all ranks' keys into an equal share for each rank.
MP_HOST int64_t *mp_find_splitters(MP_TAKES uint64_t *keys, mp_lid count, int key_bits);
