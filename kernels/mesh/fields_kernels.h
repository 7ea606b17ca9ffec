// Reading, hashing and storing fields of any number type.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

#include <math.h>

typedef struct {
  mp_stored_field field;
  double *reals;
} mp_widen_values_args;

MP_KERNEL(mp_widen_values, at) {
  a->reals[at] = mp_stored_value(&a->field, at);
}

typedef struct {
  const double *reals;
  double least, most;
  bool allows_nan;
  mp_row_ids ids;
  const uint8_t *types; // If the rows are cells: those below `dimension` may have any value.
  int dimension;
} mp_find_stray_value_args;

// Finds the lowest id whose value is out of range.
MP_REDUCER(mp_find_stray_value, MP_OP_MIN, row) {
  const double value = a->reals[row];
  const bool is_allowed = value != value ? a->allows_nan : value >= a->least && value <= a->most;
  return is_allowed || (a->types && mp_type_dimension(a->types[row]) < a->dimension)
             ? MP_NOTHING
             : (uint64_t)mp_row_id(&a->ids, (mp_lid)row);
}

typedef struct {
  const double *reals;
  mp_row_ids ids;
  mp_gid id;
} mp_bits_at_id_args;

MP_REDUCER(mp_bits_at_id, MP_OP_OR, row) {
  return mp_row_id(&a->ids, (mp_lid)row) == a->id ? mp_bits_of(a->reals[row]) : 0;
}

typedef struct {
  mp_stored_field field;
  uint64_t *labels;
} mp_label_rows_args;

// Labels each row by a hash of its values. -0 counts as 0, and all NaNs count as one value.
MP_KERNEL(mp_label_rows, row) {
  const mp_stored_field *field = &a->field;
  uint64_t label = 0;
  for (int64_t at = row * field->components; at < (row + 1) * field->components; at++) {
    const double real = field->is_real ? mp_stored_value(field, at) : 0;
    const uint64_t real_bits = real == real ? mp_bits_of(real + 0.0) : MP_NOTHING;
    label = mp_hash(label +
                    (field->is_real ? real_bits : mp_stored_bits(field->values, at, field->bytes)));
  }
  a->labels[row] = label;
}

typedef struct {
  const double *values;
  int bytes;
  void *stored;
} mp_store_changes_args;

// Stores doubles in a real field. NaNs are skipped, so a stored NaN keeps its bits.
MP_KERNEL(mp_store_changes, at) {
  if (a->values[at] == a->values[at]) // NOLINT(misc-redundant-expression): false for a NaN.
    mp_store_real(a->stored, at, a->bytes, a->values[at]);
}

typedef struct {
  mp_cells cells;
  const double *sizes;
  int64_t *least_bits; // Positive reals are in the order of their bits.
} mp_lower_vert_sizes_args;

// Gives each vertex the least positive size among its cells.
MP_KERNEL(mp_lower_vert_sizes, cell) {
  for (int corner = 0; a->sizes[cell] > 0 && corner < mp_ragged_length(&a->cells.layout, cell);
       corner++)
    mp_atomic_lower(&a->least_bits[mp_cell_verts(&a->cells, cell)[corner]],
                    (int64_t)mp_bits_of(a->sizes[cell]));
}

typedef struct {
  int64_t *bits;
} mp_open_unset_sizes_args;

// A vertex that no cell has given a size gets infinity.
MP_KERNEL(mp_open_unset_sizes, vert) {
  if (mp_real_of((uint64_t)a->bits[vert]) > 1e300)
    a->bits[vert] = (int64_t)mp_bits_of((double)INFINITY);
}
