// The values of rows that merge. Each row that goes has arrived at the owner of the one that stays.
#pragma once

#include "kernels/mesh/fields_kernels.h"

#include <math.h>

typedef struct {
  const mp_gid *targets;
  mp_gid first;
  int32_t *goes;
} mp_flag_merging_args;

MP_KERNEL(mp_flag_merging, row) {
  a->goes[row] = a->targets[row] != a->first + row;
}

typedef struct {
  const mp_lid *order, *arrival_to_row;
  uint64_t *keys;
} mp_key_arrivals_args;

MP_KERNEL(mp_key_arrivals, at) {
  a->keys[at] = (uint64_t)a->arrival_to_row[a->order[at]];
}

typedef enum {
  MP_MERGE_FIRST_VALUE,
  MP_MERGE_FIRST_NONZERO,
  MP_MERGE_SUM,
  MP_MERGE_UNION
} mp_merge_kind;

typedef struct {
  mp_merge_kind kind;
  mp_stored_field arrived, kept;
  const int32_t *arrived_is_valued; // NULL if all are.
  const mp_lid *arrival_to_row;
} mp_merging_rows;

MP_INLINE bool mp_arrival_counts(const mp_merging_rows *rows, int64_t arrival, int64_t value) {
  return (!rows->arrived_is_valued || rows->arrived_is_valued[arrival]) &&
         (rows->kind != MP_MERGE_FIRST_NONZERO || mp_stored_value(&rows->arrived, value) != 0);
}

typedef struct {
  mp_merging_rows rows;
  const mp_lid *order; // By kept row, then by id.
  mp_lid count;
  const int32_t *kept_is_valued;
  void *values;
} mp_merge_values_args;

// Merges one component of all the arrivals at a kept row, in the order of their ids. The thread of
// the first arrival does the work.
MP_KERNEL(mp_merge_values, at) {
  const mp_merging_rows *rows = &a->rows;
  const int width = rows->kept.components, bytes = rows->kept.bytes;
  const mp_lid row = rows->arrival_to_row[a->order[at / width]];
  if (at >= width && rows->arrival_to_row[a->order[at / width - 1]] == row)
    return;
  const int64_t to = (int64_t)row * width + at % width;
  double sum = mp_stored_value(&rows->kept, to);
  bool is_valued = a->kept_is_valued[row] && (rows->kind != MP_MERGE_FIRST_NONZERO || sum != 0);
  for (int64_t next = at / width; next < a->count && rows->arrival_to_row[a->order[next]] == row;
       next++) {
    const int64_t from = (int64_t)a->order[next] * width + at % width;
    if (!mp_arrival_counts(rows, a->order[next], from))
      continue;
    const uint64_t bits = mp_stored_bits(rows->arrived.values, from, bytes);
    sum = is_valued ? sum + mp_stored_value(&rows->arrived, from)
                    : mp_stored_value(&rows->arrived, from);
    if (!is_valued || rows->kind == MP_MERGE_UNION)
      mp_store_bits(a->values, to, bytes,
                    is_valued ? bits | mp_stored_bits(a->values, to, bytes) : bits);
    else if (rows->kind == MP_MERGE_SUM && sum == sum)
      mp_store_real(a->values, to, bytes, sum);
    is_valued = true;
  }
}

typedef struct {
  mp_merging_rows rows;
} mp_largest_disagreement_args;

// The bits of the largest difference between a value that goes and the one that stays.
MP_REDUCER(mp_largest_disagreement, MP_OP_MAX, at) {
  const mp_merging_rows *rows = &a->rows;
  const int width = rows->kept.components, bytes = rows->kept.bytes;
  const int64_t to = (int64_t)rows->arrival_to_row[at / width] * width + at % width;
  if (mp_stored_bits(rows->arrived.values, at, bytes) ==
          mp_stored_bits(rows->kept.values, to, bytes) ||
      !mp_arrival_counts(rows, at / width, at))
    return 0;
  const double difference =
      fabs(mp_stored_value(&rows->arrived, at) - mp_stored_value(&rows->kept, to));
  return mp_bits_of(rows->kept.is_real && difference == difference ? difference : (double)INFINITY);
}

typedef struct {
  mp_stored_field field;
} mp_largest_finite_args;

MP_REDUCER(mp_largest_finite, MP_OP_MAX, at) {
  const double size = fabs(mp_stored_value(&a->field, at));
  return size < (double)INFINITY ? mp_bits_of(size) : 0;
}
