// Finding rows that are equal.
#pragma once

#include "kernels/array/ragged.h"

MP_BEGIN_C

// Keys to compare: each is a row of 8-byte words.
typedef struct {
  mp_ragged layout;
  const void *words;
  bool are_reals; // Then -0 equals 0.
} mp_row_keys;

// For each row, the lowest row with an equal key.
mp_lid *mp_row_keys_match(const mp_row_keys *keys);

// For each row, a number below `buckets` that depends only on its key.
uint64_t *mp_row_keys_bucket(const mp_row_keys *keys, int buckets);

MP_END_C
