// Combining the integers of rows that share a destination. Their order does not matter.
#pragma once

#include "kernels/backend/launch.h"

// An integer filled with this byte exceeds any id or key: the start value for MP_OP_MIN.
enum { MP_HIGHEST_BYTE = 0x7f };
#define MP_HIGHEST 0x7f7f7f7f7f7f7f7f

typedef struct {
  const int64_t *values;
  const mp_lid *row_to_pool;
  int width;
  mp_op op;
  int64_t *pools;
} mp_pool_values_args;

// Combines each row into its pool by `op`, as signed integers. MP_OP_MAX is not supported.
MP_KERNEL(mp_pool_values, row) {
  for (int at = 0; at < a->width; at++) {
    int64_t *pool = &a->pools[(int64_t)a->row_to_pool[row] * a->width + at];
    const int64_t value = a->values[row * a->width + at];
    if (a->op == MP_OP_SUM)
      mp_atomic_add_wide(pool, value);
    else if (a->op == MP_OP_MIN)
      mp_atomic_lower(pool, value);
    else if (a->op == MP_OP_OR)
      mp_atomic_or((uint64_t *)pool, (uint64_t)value);
    else
      mp_atomic_xor((uint64_t *)pool, (uint64_t)value);
  }
}

enum { MP_TALLY_BATCH = 16 }; // Rows per thread, so that a huge class needs fewer atomic adds.

typedef struct {
  const int64_t *values; // NULL stands for ones.
  const mp_lid *row_to_class;
  mp_lid rows;
  mp_op op; // MP_OP_SUM, or MP_OP_MIN of values that are not negative.
  int64_t *results;
} mp_tally_rows_args;

MP_KERNEL(mp_tally_rows, batch) {
  const int64_t end = MP_MIN((batch + 1) * MP_TALLY_BATCH, a->rows);
  for (int64_t row = batch * MP_TALLY_BATCH; row < end;) {
    const mp_lid current = a->row_to_class[row];
    uint64_t sum = 0, least = MP_NOTHING;
    for (; row < end && a->row_to_class[row] == current; row++) {
      const uint64_t value = a->values ? (uint64_t)a->values[row] : 1;
      sum += value;
      least = MP_MIN(least, value);
    }
    if (a->op == MP_OP_SUM)
      mp_atomic_add_wide(&a->results[current], (int64_t)sum);
    else
      mp_atomic_lower(&a->results[current], (int64_t)least);
  }
}
