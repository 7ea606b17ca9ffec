// Finding rows that are equal.
#pragma once

#include "kernels/array/compact.h"
#include "kernels/array/ragged.h"

MP_BEGIN_C

// Keys to compare: each is a row of 8-byte words.
typedef struct {
  mp_ragged layout;
  const void *words;
  bool are_reals;    // Then -0 equals 0.
  const mp_gid *ids; // They say which of two rows is the first. If NULL, the lower row is.
} mp_row_keys;

// For each row, the first row with an equal key.
mp_lid *mp_row_keys_match(const mp_row_keys *keys);

// A map that keeps only the first row with each key, given the result of mp_row_keys_match.
mp_row_map mp_row_map_of_firsts(const mp_lid *row_to_first, mp_lid rows);

// For each row, a number below `buckets` that depends only on its key.
uint64_t *mp_row_keys_bucket(const mp_row_keys *keys, int buckets);

MP_END_C
