// The values of new rows, by their field's rule.
#pragma once

#include "kernels/mesh/fields_kernels.h"
#include "kernels/mesh/interpolate_kernels.h"

#include <math.h>

// How far a value at both ends of an edge must extend round it for the midpoint to have it too.
typedef enum {
  MP_SPREAD_BITS,   // Each bit by itself.
  MP_SPREAD_EQUAL,  // The whole value, where it is the same.
  MP_SPREAD_NONZERO // Any value but 0.
} mp_spread;

typedef struct {
  const mp_lid *new_to_old;
  mp_lid rows;
  const double *measures;
  double *shares;
} mp_share_among_siblings_args;

// Gives each child its share of its parent's measure. The first child's thread does the work.
MP_KERNEL(mp_share_among_siblings, row) {
  if (row > 0 && a->new_to_old[row - 1] == a->new_to_old[row])
    return;
  int64_t end = row;
  double sum = 0;
  for (; end < a->rows && a->new_to_old[end] == a->new_to_old[row]; end++)
    sum += a->measures[end];
  for (int64_t child = row; child < end; child++)
    a->shares[child] =
        sum > 0 && sum < (double)INFINITY ? a->measures[child] / sum : 1 / (double)(end - row);
}

typedef struct {
  const mp_edge_point *sources;
  mp_lid *ends;
} mp_take_first_ends_args;

MP_KERNEL(mp_take_first_ends, row) {
  a->ends[row] = a->sources[row].from;
}

typedef struct {
  const mp_edge_point *sources;
  mp_stored_field takes; // Of the midpoints: not 0 where one takes a share.
  int64_t *takers;       // For each value of the old vertices.
} mp_count_takers_args;

MP_KERNEL(mp_count_takers, at) {
  const int width = a->takes.components;
  const mp_edge_point source = a->sources[at / width];
  if (mp_stored_bits(a->takes.values, at, a->takes.bytes) == 0)
    return;
  mp_atomic_add_wide(&a->takers[(int64_t)source.from * width + at % width], 1);
  mp_atomic_add_wide(&a->takers[(int64_t)source.toward * width + at % width], 1);
}

// A vertex keeps twice what it gives to each midpoint, as its hat function does when halved.
MP_INLINE double mp_one_share(const mp_stored_field *amounts, const int64_t *takers, int64_t at) {
  return mp_stored_real(amounts->values, at, amounts->bytes) / (double)(2 + takers[at]);
}

typedef struct {
  const mp_edge_point *sources;
  mp_stored_field amounts;
  const int64_t *takers;
  void *takes_then_shares;
} mp_take_shares_args;

MP_KERNEL(mp_take_shares, at) {
  const int width = a->amounts.components;
  const mp_edge_point source = a->sources[at / width];
  if (mp_stored_bits(a->takes_then_shares, at, a->amounts.bytes) != 0)
    mp_store_real(
        a->takes_then_shares, at, a->amounts.bytes,
        mp_one_share(&a->amounts, a->takers, (int64_t)source.from * width + at % width) +
            mp_one_share(&a->amounts, a->takers, (int64_t)source.toward * width + at % width));
}

typedef struct {
  mp_stored_field amounts;
  const int64_t *takers;
  void *kept;
} mp_keep_shares_args;

MP_KERNEL(mp_keep_shares, at) {
  if (a->takers[at] > 0)
    mp_store_real(a->kept, at, a->amounts.bytes, 2 * mp_one_share(&a->amounts, a->takers, at));
}

typedef struct {
  mp_stored_field field;
  const int32_t *is_valued;
} mp_end_of_values_args;

// One more than the highest integer, and at least 0.
MP_REDUCER(mp_end_of_values, MP_OP_MAX, row) {
  const uint64_t value =
      mp_stored_integer(a->field.values, row, a->field.bytes, a->field.is_signed);
  return !a->is_valued[row] || (a->field.is_signed && (int64_t)value < 0)
             ? 0
             : MP_MIN(value, MP_SIGN_BIT) + 1;
}

typedef struct {
  mp_stored_field field;
  const int32_t *is_valued;
  int64_t *wide;
} mp_widen_id_values_args;

MP_KERNEL(mp_widen_id_values, row) {
  a->wide[row] = a->is_valued[row] ? (int64_t)mp_stored_integer(a->field.values, row,
                                                                a->field.bytes, a->field.is_signed)
                                   : -1;
}

typedef struct {
  const mp_lid *new_to_old; // May be NULL.
  mp_lid first_added;
  int32_t *is_new;
} mp_flag_new_rows_args;

// A parent's first child is not new: it stands for the parent.
MP_KERNEL(mp_flag_new_rows, row) {
  a->is_new[row] = row >= a->first_added ||
                   (a->new_to_old && row > 0 && a->new_to_old[row - 1] == a->new_to_old[row]);
}

typedef struct {
  const mp_lid *rows;
  const mp_gid *places;
  uint64_t first;
  int bytes;
  void *values;
} mp_store_fresh_ids_args;

MP_KERNEL(mp_store_fresh_ids, at) {
  mp_store_bits(a->values, a->rows[at], a->bytes, a->first + (uint64_t)a->places[at]);
}

typedef struct {
  const mp_gid *twins;
  int32_t *has_twin;
} mp_flag_twinned_args;

MP_KERNEL(mp_flag_twinned, row) {
  a->has_twin[row] = a->twins[row] >= 0;
}

typedef struct {
  const mp_lid *twin_to_row;
  mp_stored_field of_twins;
  const int32_t *is_valued;
  bool unites;
  void *values;
} mp_take_from_twins_args;

MP_KERNEL(mp_take_from_twins, at) {
  const int width = a->of_twins.components, bytes = a->of_twins.bytes;
  const int64_t to = (int64_t)a->twin_to_row[at / width] * width + at % width;
  if (a->is_valued[at / width])
    mp_store_bits(a->values, to, bytes,
                  mp_stored_bits(a->of_twins.values, at, bytes) |
                      (a->unites ? mp_stored_bits(a->values, to, bytes) : 0));
}
