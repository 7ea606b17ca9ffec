// The numbers that a DataItem holds as text.
#include "io/formats/xdmf/items.h"

#include "io/dataset/numbers.h"
#include "io/dataset/stored.h"
#include "kernels/base/host.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char blanks[] = " \t\r\n";

static int count_digits(const char *word, const char *end) {
  int digits = 0;
  for (; word < end && *word != 'e' && *word != 'E'; word++)
    digits += isdigit((unsigned char)*word) && (digits > 0 || *word != '0');
  return digits;
}

// Whether float32 gives the value back to as many digits as it was written with.
static bool suits_float32(double value, int digits) {
  const double rounded = mp_nearest_float(value);
  if (rounded == value || isnan(value) || (digits <= FLT_DIG && isnormal((float)value)))
    return true;
  char text[64];
  snprintf(text, sizeof text, "%.*e", MP_MIN(digits, DBL_DECIMAL_DIG) - 1, rounded);
  return strtod(text, NULL) == value;
}

// Reads one word as a float64, int64 or uint64. Returns false if that would change it, but for the
// rounding of a decimal fraction.
static bool parse_word(const char *word, const char *end, mp_number_type type, uint64_t *bits) {
  char *stop;
  errno = 0;
  const bool is_negative = word[0] == '-';
  const uint64_t whole =
      is_negative ? (uint64_t)strtoll(word, &stop, 10) : strtoull(word, &stop, 10);
  if (stop == end && errno == 0 && !(type == MP_FLOAT64 && whole == 0))
    return mp_numbers_convert(&whole, is_negative ? MP_INT64 : MP_UINT64, bits, type, 1) < 0;
  errno = 0;
  const double real = strtod(word, &stop);
  if (stop != end || (errno == ERANGE && (isinf(real) || real == 0)))
    return false;
  return (type == MP_FLOAT64 || fabs(real) < 0x1p53) &&
         mp_numbers_convert(&real, MP_FLOAT64, bits, type, 1) < 0;
}

typedef struct {
  uint64_t *values;
  int count;
  bool suits_float32;
  const char *misfit; // The first word that the type cannot hold, or NULL.
} parsed_text;

static parsed_text parse_as(const char *text, mp_number_type type, bool tries_float32) {
  parsed_text parsed = {.suits_float32 = tries_float32};
  text += strspn(text, blanks);
  for (const char *end; *text && !parsed.misfit; text = end + strspn(end, blanks)) {
    end = text + strcspn(text, blanks);
    uint64_t *value = MP_APPEND(parsed.values, parsed.count);
    if (!parse_word(text, end, type, value))
      parsed.misfit = text;
    else if (parsed.suits_float32)
      parsed.suits_float32 = suits_float32(mp_real_of(*value), count_digits(text, end));
  }
  return parsed;
}

// The values in the declared type; or NULL if it cannot hold them.
static void *narrow(const parsed_text *parsed, mp_number_type wide, mp_number_type declared) {
  void *values = mp_host_alloc((size_t)parsed->count, mp_number_bytes(declared));
  if (declared == MP_FLOAT32 && wide == MP_FLOAT64 && parsed->suits_float32) {
    for (int at = 0; at < parsed->count; at++)
      ((float *)values)[at] = (float)mp_real_of(parsed->values[at]);
    return values;
  }
  if (mp_numbers_convert(parsed->values, wide, values, declared, parsed->count) < 0)
    return values;
  free(values);
  return NULL;
}

const mp_dataset *mp_xdmf_parse_values(mp_dataset_pool *pool, const xmlNode *item, const char *text,
                                       mp_number_type declared) {
  static const mp_number_type wide_types[] = {MP_FLOAT64, MP_INT64, MP_UINT64};
  MP_HOST_SCRATCH char *label = mp_xdmf_label(item);
  const char *misfit = NULL;
  for (int at = mp_number_is_real(declared) ? 0 : 1; at < MP_COUNT_OF(wide_types); at++) {
    const mp_number_type wide = wide_types[at];
    const parsed_text parsed = parse_as(text, wide, declared == MP_FLOAT32 && wide == MP_FLOAT64);
    misfit = misfit ? misfit : parsed.misfit;
    void *narrowed = parsed.misfit || wide == declared ? NULL : narrow(&parsed, wide, declared);
    if (!parsed.misfit && !narrowed)
      return mp_dataset_of_memory(pool, label, wide, parsed.values, parsed.count);
    free(parsed.values);
    if (narrowed)
      return mp_dataset_of_memory(pool, label, declared, narrowed, parsed.count);
  }
  mp_xdmf_refuse(item, "\"%.*s\" is not a number of type %s",
                 (int)MP_MIN(strcspn(misfit, blanks), 40), misfit, mp_number_name(declared));
  return NULL;
}
