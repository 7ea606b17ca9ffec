#pragma once

#include "kernels/backend/launch.h"

typedef struct {
  mp_lid *rows;
} mp_number_rows_args;

MP_KERNEL(mp_number_rows, row) {
  a->rows[row] = (mp_lid)row;
}

typedef struct {
  mp_gid first;
  mp_gid *ids;
} mp_number_ids_args;

MP_KERNEL(mp_number_ids, row) {
  a->ids[row] = a->first + row;
}

typedef struct {
  const mp_lid *permutation;
  mp_lid *inverse;
} mp_invert_rows_args;

MP_KERNEL(mp_invert_rows, row) {
  a->inverse[a->permutation[row]] = (mp_lid)row;
}

typedef struct {
  const char *from;
  char *to;
  size_t row_bytes;
  const mp_lid *new_to_old;
} mp_gather_rows_args;

MP_KERNEL(mp_gather_rows, row) {
  memcpy(a->to + (size_t)row * a->row_bytes, a->from + (size_t)a->new_to_old[row] * a->row_bytes,
         a->row_bytes);
}

typedef struct {
  const char *from;
  char *to;
  size_t row_bytes;
  const mp_lid *old_to_new;
} mp_place_rows_args;

MP_KERNEL(mp_place_rows, row) {
  memcpy(a->to + (size_t)a->old_to_new[row] * a->row_bytes, a->from + (size_t)row * a->row_bytes,
         a->row_bytes);
}

typedef struct {
  const int64_t *values;
  int64_t count;
  int64_t *limit_then_place;
} mp_search_limits_args;

MP_KERNEL(mp_search_limits, at) {
  a->limit_then_place[at] = mp_upper_bound(a->values, a->count, a->limit_then_place[at] - 1);
}
