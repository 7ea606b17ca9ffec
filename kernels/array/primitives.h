// Array operations that everything else is built on.
#pragma once

#include "kernels/backend/memory.h"

MP_BEGIN_C

// Exclusive prefix sums: count + 1 values, the last being `*total`.
mp_off *mp_scan_offsets(const int32_t *values, mp_lid count, mp_off *total);

// The same for numbers of rows. A NULL `total` spares the wait for a GPU.
mp_lid *mp_scan_rows(const int32_t *values, mp_lid count, mp_lid *total);

// Sorts `*keys` stably by their low `key_bits`, and returns sorted_to_old. May reallocate `*keys`.
mp_lid *mp_sort(uint64_t **keys, mp_lid count, int key_bits);

// mp_sort for keys below `groups`. `*starts` gets the first row of each key, and then `count`.
mp_lid *mp_group_rows(uint64_t **keys, mp_lid count, int groups, MP_HOST int64_t **starts);

mp_lid *mp_invert(const mp_lid *permutation, mp_lid count);

typedef struct mp_move {
  const void *from;
  void *to;
  size_t row_bytes;
} mp_move;

// to[row] = from[new_to_old[row]], for any number of arrays of any row length.
void mp_gather_all(MP_HOST const mp_move *moves, int move_count, const mp_lid *new_to_old,
                   mp_lid rows);
void mp_gather_into(void *to, const void *from, size_t row_bytes, const mp_lid *new_to_old,
                    mp_lid rows);
void *mp_gather(const void *from, size_t row_bytes, const mp_lid *new_to_old, mp_lid rows);

// to[old_to_new[row]] = from[row]
void mp_place_into(void *to, const void *from, size_t row_bytes, const mp_lid *old_to_new,
                   mp_lid rows);

// first, first + 1, ...
mp_gid *mp_sequence(mp_gid first, int64_t count);

// 0, 1, ...
mp_lid *mp_row_numbers(mp_lid count);

// For each of the `limits`, how many of the ascending `values` lie below it.
MP_HOST int64_t *mp_count_below(const int64_t *values, int64_t count, MP_HOST const int64_t *limits,
                                int limit_count);

MP_END_C
