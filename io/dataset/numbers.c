#include "io/dataset/numbers.h"

#include "kernels/base/host.h"

#include <math.h>

#define FOR_EACH_INTEGER_TYPE(X)                                                                   \
  X(MP_INT8, int8_t)                                                                               \
  X(MP_UINT8, uint8_t)                                                                             \
  X(MP_INT16, int16_t)                                                                             \
  X(MP_UINT16, uint16_t)                                                                           \
  X(MP_INT32, int32_t)                                                                             \
  X(MP_UINT32, uint32_t)                                                                           \
  X(MP_INT64, int64_t)                                                                             \
  X(MP_UINT64, uint64_t)
#define FOR_EACH_TYPE(X) FOR_EACH_INTEGER_TYPE(X) X(MP_FLOAT32, float) X(MP_FLOAT64, double)

// A long double holds every value of every type.
static long double load(const void *values, mp_number_type type, int64_t at) {
#define LOAD(id, c_type)                                                                           \
  case id:                                                                                         \
    return (long double)((const c_type *)values)[at];
  switch (type) { FOR_EACH_TYPE(LOAD) }
  return 0;
}

// The value must be in the type's range.
static void store(void *values, mp_number_type type, int64_t at, long double value) {
#define STORE(id, c_type)                                                                          \
  case id:                                                                                         \
    ((c_type *)values)[at] = (c_type)value;                                                        \
    break;
  switch (type) { FOR_EACH_TYPE(STORE) }
}

static int magnitude_bits(mp_number_type integer_type) {
  return 8 * (int)mp_number_bytes(integer_type) - mp_number_is_signed(integer_type);
}

// Whether every value of `narrow` is also a value of `wide`.
static bool holds(mp_number_type wide, mp_number_type narrow) {
  if (mp_number_is_real(narrow))
    return wide >= narrow;
  if (mp_number_is_real(wide))
    return mp_number_bytes(wide) > mp_number_bytes(narrow);
  return magnitude_bits(wide) >= magnitude_bits(narrow) &&
         mp_number_is_signed(wide) >= mp_number_is_signed(narrow);
}

static int64_t convert_any(const void *from, mp_number_type from_type, void *to,
                           mp_number_type to_type, int64_t count) {
  const bool is_real = mp_number_is_real(to_type);
  const long double end = ldexpl(1, magnitude_bits(to_type));
  const long double min = mp_number_is_signed(to_type) ? -end : 0;
  for (int64_t at = 0; at < count; at++) {
    const long double value = load(from, from_type, at);
    if (!is_real && !(value >= min && value < end))
      return at;
    store(to, to_type, at, value);
    if (load(to, to_type, at) != value && !isnan(value))
      return at;
  }
  return -1;
}

// Vertex ids come in every type, and are most of a mesh, so they get loops that vectorise. Returns
// false if a value may not have been converted exactly.
static bool convert_ids_quickly(const void *from, mp_number_type from_type, int64_t *to,
                                int64_t count) {
#define WIDEN(id, c_type)                                                                          \
  if (from_type == (id))                                                                           \
    for (int64_t at = 0; at < count; at++)                                                         \
      to[at] = (int64_t)((const c_type *)from)[at];
  FOR_EACH_INTEGER_TYPE(WIDEN) // NOLINT(bugprone-signed-char-misuse)
  bool is_exact = from_type != MP_FLOAT32;
  for (int64_t at = 0; from_type == MP_UINT64 && at < count; at++)
    is_exact &= to[at] >= 0;
  for (int64_t at = 0; from_type == MP_FLOAT64 && at < count; at++) {
    const double value = ((const double *)from)[at];
    to[at] = fabs(value) < 0x1p62 ? (int64_t)value : 0;
    is_exact &= (double)to[at] == value;
  }
  return is_exact;
}

int64_t mp_numbers_convert(const void *from, mp_number_type from_type, void *to,
                           mp_number_type to_type, int64_t count) {
  if (from_type == MP_FLOAT32 && to_type == MP_FLOAT64) {
    for (int64_t at = 0; at < count; at++)
      ((double *)to)[at] = ((const float *)from)[at];
    return -1;
  }
  if (to_type == MP_INT64 && convert_ids_quickly(from, from_type, to, count))
    return -1;
  return convert_any(from, from_type, to, to_type, count);
}

char *mp_number_text(const void *values, mp_number_type type, int64_t at) {
  return mp_format("%.*Lg", mp_number_is_real(type) ? 16 : 20, load(values, type, at));
}

mp_number_type mp_common_number_type(mp_number_type a, mp_number_type b) {
  if (holds(a, b) || holds(b, a))
    return holds(a, b) ? a : b;
  return mp_number_is_real(a) || mp_number_is_real(b) ? MP_FLOAT64 : MP_INT64;
}

void mp_numbers_swap_bytes(void *values, mp_number_type type, int64_t count) {
  const size_t bytes = mp_number_bytes(type);
  for (char *value = values; value < (char *)values + (size_t)count * bytes; value += bytes)
    for (size_t byte = 0; byte < bytes / 2; byte++)
      MP_SWAP(value[byte], value[bytes - 1 - byte]);
}
