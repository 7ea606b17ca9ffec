// Reading fields of any number type.
#pragma once

#include "kernels/launch.h"
#include "kernels/stored.h"

MP_INLINE double mp_stored_value(const mp_stored_field *field, int64_t at) {
  if (field->is_real)
    return mp_stored_real(field->values, at, field->bytes);
  const uint64_t raw = mp_stored_bits(field->values, at, field->bytes);
  const uint64_t sign = (uint64_t)1 << (8 * field->bytes - 1);
  return field->is_signed ? (double)(int64_t)((raw ^ sign) - sign) : (double)raw;
}

typedef struct {
  mp_stored_field field;
  double least, most;
  bool allows_nan;
  double *reals;
} mp_widen_values_args;

// Finds the first value out of range.
MP_REDUCER(mp_widen_values, MP_LEAST, at) {
  const double value = a->reals[at] = mp_stored_value(&a->field, at);
  const bool is_allowed = value != value ? a->allows_nan : value >= a->least && value <= a->most;
  return is_allowed ? MP_NOTHING : (uint64_t)at;
}

typedef struct {
  mp_stored_field field;
  uint64_t *labels;
} mp_label_rows_args;

// The zeros count as one value, and so do all NaNs.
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
