// A field's values as kernels see them: bytes of some width, whatever their type.
#pragma once

#include "kernels/base/base.h"

typedef struct {
  const void *values;
  int bytes, components;
  bool is_real, is_signed;
} mp_stored_field;

MP_INLINE uint64_t mp_stored_bits(const void *values, int64_t at, int bytes) {
  return bytes == 8   ? ((const uint64_t *)values)[at]
         : bytes == 4 ? ((const uint32_t *)values)[at]
         : bytes == 2 ? ((const uint16_t *)values)[at]
                      : ((const uint8_t *)values)[at];
}

MP_INLINE void mp_store_bits(void *values, int64_t at, int bytes, uint64_t bits) {
  if (bytes == 8)
    ((uint64_t *)values)[at] = bits;
  else if (bytes == 4)
    ((uint32_t *)values)[at] = (uint32_t)bits;
  else if (bytes == 2)
    ((uint16_t *)values)[at] = (uint16_t)bits;
  else
    ((uint8_t *)values)[at] = (uint8_t)bits;
}

// Widens to 64 bits, with sign extension if `is_signed`.
MP_INLINE uint64_t mp_stored_integer(const void *values, int64_t at, int bytes, bool is_signed) {
  const uint64_t sign = is_signed ? (uint64_t)1 << (8 * bytes - 1) : 0;
  return (mp_stored_bits(values, at, bytes) ^ sign) - sign;
}

MP_INLINE double mp_stored_real(const void *values, int64_t at, int bytes) {
  return bytes == 4 ? ((const float *)values)[at] : ((const double *)values)[at];
}

MP_INLINE void mp_store_real(void *values, int64_t at, int bytes, double value) {
  if (bytes == 4)
    ((float *)values)[at] = (float)value;
  else
    ((double *)values)[at] = value;
}

// Any type of value as a double, which rounds integers past 2^53.
MP_INLINE double mp_stored_value(const mp_stored_field *field, int64_t at) {
  if (field->is_real)
    return mp_stored_real(field->values, at, field->bytes);
  const uint64_t bits = mp_stored_integer(field->values, at, field->bytes, field->is_signed);
  return field->is_signed ? (double)(int64_t)bits : (double)bits;
}

// Whether every component in a row of a real field is NaN, which means that it has no value.
MP_INLINE bool mp_row_is_nan(const mp_stored_field *field, int64_t row) {
  for (int at = 0; at < field->components; at++) {
    const double value = mp_stored_real(field->values, row * field->components + at, field->bytes);
    if (value == value)
      return false;
  }
  return true;
}

enum { MP_IS_COPY = 1 }; // VTK's ghost flag for a row that another partition owns.

// The fill value, for a row that a field does not cover, has all bits set.
MP_INLINE bool mp_row_is_fill(const uint8_t *rows, int64_t row, size_t row_bytes) {
  for (size_t byte = 0; byte < row_bytes; byte++)
    if (rows[(size_t)row * row_bytes + byte] != 0xff)
      return false;
  return true;
}
