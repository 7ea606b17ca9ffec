// The few distinct keys that the many rows of all ranks have.
#pragma once

#include "kernels/base/base.h"

// Stores a row's key. It runs on several threads.
typedef void mp_key_maker(const void *context, int64_t row, uint32_t *key);

typedef struct {
  MP_HOST uint32_t *keys; // In ascending order, and the same on all ranks.
  int count;
} mp_distinct_keys;

// Collective. Keys have `width` words. `row_to_key` gets the place of each own row's.
mp_distinct_keys mp_find_distinct_keys(mp_key_maker *make, const void *context, int width,
                                       mp_lid rows, MP_HOST int32_t *row_to_key);
