// Comparing and merging the values of rows that may be copies of one point or cell.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

typedef struct {
  mp_stored_field field;
  const uint8_t *is_uncovered; // Where the file has no array for an integer field. May be NULL.
  const int32_t *is_idle;      // Ghost rows, whose values may be stale. May be NULL.
  uint8_t *is_absent;
} mp_flag_absent_args;

// Flags the rows that have no value, and counts them. A real has none if it is NaN throughout.
MP_REDUCER(mp_flag_absent, MP_OP_SUM, row) {
  const bool is_absent =
      a->field.is_real ? mp_row_is_nan(&a->field, row) : a->is_uncovered && a->is_uncovered[row];
  return a->is_absent[row] = is_absent || (a->is_idle && a->is_idle[row]);
}

typedef struct {
  mp_stored_field field;
  const uint8_t *is_absent;
  const void *stand_ins; // Rows to hash in place of the absent ones. NULL if none is absent.
  uint64_t *hashes;
} mp_hash_rows_args;

// Mixes each row's values into its hash. All NaNs count alike, and so do both zeros.
MP_KERNEL(mp_hash_rows, row) {
  const mp_stored_field *field = &a->field;
  const void *values = a->stand_ins && a->is_absent[row] ? a->stand_ins : field->values;
  uint64_t hash = a->hashes[row];
  for (int64_t at = row * field->components; at < (row + 1) * field->components; at++) {
    const double real = field->is_real ? mp_stored_real(values, at, field->bytes) + 0.0 : 0;
    hash = mp_hash_pair(hash, !field->is_real ? mp_stored_bits(values, at, field->bytes)
                              : real == real  ? mp_bits_of(real)
                                              : UINT64_MAX);
  }
  a->hashes[row] = hash;
}

typedef struct {
  const uint64_t *hashes, *others;
} mp_count_unequal_args;

MP_REDUCER(mp_count_unequal, MP_OP_SUM, row) {
  return a->hashes[row] != a->others[row];
}

typedef struct {
  const uint64_t *part;
  uint64_t *hashes;
} mp_mix_hashes_args;

MP_KERNEL(mp_mix_hashes, row) {
  a->hashes[row] = mp_hash_pair(a->hashes[row], a->part[row]);
}

enum { MP_NO_OFFER_BYTE = 0x7f, MP_NO_OFFER = 0x7f7f7f7f };

typedef struct {
  const uint8_t *is_absent;
  const mp_lid *arrival_to_row;
  mp_lid *row_to_arrival; // MP_NO_OFFER at the start.
} mp_offer_values_args;

// Finds each row's first arrival that has a value. Its index is stored minus 2^31, so that any
// index is below MP_NO_OFFER.
MP_KERNEL(mp_offer_values, arrival) {
  if (!a->is_absent[arrival])
    mp_atomic_min(&a->row_to_arrival[a->arrival_to_row[arrival]], (mp_lid)arrival + INT32_MIN);
}

typedef struct {
  const uint8_t *arrived;
  size_t row_bytes;
  const mp_lid *row_to_arrival;
  uint8_t *values;
} mp_take_offers_args;

// Gives each row the value of the arrival that mp_offer_values found for it, if any.
MP_KERNEL(mp_take_offers, row) {
  if (a->row_to_arrival[row] == MP_NO_OFFER)
    return;
  const uint8_t *offer = a->arrived + (size_t)(a->row_to_arrival[row] - INT32_MIN) * a->row_bytes;
  for (size_t byte = 0; byte < a->row_bytes; byte++)
    a->values[(size_t)row * a->row_bytes + byte] = offer[byte];
}

typedef struct {
  mp_cells cells;
  const double *points;
} mp_shortest_span_args;

// Finds the least nonzero squared distance between two corners of a cell, as ordered bits.
MP_REDUCER(mp_shortest_span, MP_OP_MIN, cell) {
  enum { FURTHEST_IN_LIST = 8 }; // Reaches every edge of a solid, and keeps a long list linear.
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  uint64_t least = MP_NOTHING;
  for (int from = 0; from < corners; from++)
    for (int to = from + 1; to < corners && to - from <= FURTHEST_IN_LIST; to++) {
      const double square = mp_vec_norm2(
          mp_vec_sub(mp_vec_at(a->points, verts[from]), mp_vec_at(a->points, verts[to])));
      if (square > 0)
        least = MP_MIN(least, mp_ordered_bits_of(square));
    }
  return least;
}

typedef struct {
  const double *points, *first_points;
  double square_tolerance;
  uint8_t *is_absent;
} mp_flag_near_points_args;

// Flags a position as absent if it is within the tolerance of the first copy's, so that it hashes
// as that one does. Finds the largest such squared distance, as ordered bits.
MP_REDUCER(mp_flag_near_points, MP_OP_MAX, vert) {
  const double square =
      mp_vec_norm2(mp_vec_sub(mp_vec_at(a->points, vert), mp_vec_at(a->first_points, vert)));
  if (a->is_absent[vert] || square > a->square_tolerance)
    return mp_ordered_bits_of(0);
  a->is_absent[vert] = true;
  return mp_ordered_bits_of(square);
}
