#include "io/text/decimal.h"

#include <charconv>

namespace {

template <typename Number> const char *parse(const char *at, const char *end, Number *value) {
  const bool has_plus = end - at > 1 && at[0] == '+' && at[1] != '-'; // from_chars takes none.
  const std::from_chars_result result = std::from_chars(at + has_plus, end, *value);
  return result.ec == std::errc() ? result.ptr : nullptr;
}

template <typename Number> char *print(char *out, Number value) {
  return std::to_chars(out, out + MP_DECIMAL_BYTES, value).ptr;
}

} // namespace

const char *mp_parse_integer(const char *at, const char *end, int64_t *value) {
  return parse(at, end, value);
}

const char *mp_parse_real(const char *at, const char *end, double *value) {
  return parse(at, end, value);
}

const char *mp_parse_float(const char *at, const char *end, float *value) {
  if (const char *stop = parse(at, end, value))
    return stop;
  double wide = 0; // from_chars refuses a number that rounds to 0.
  const char *stop = parse(at, end, &wide);
  if (wide < -1 || wide > 1)
    return nullptr;
  *value = static_cast<float>(wide);
  return stop;
}

char *mp_print_integer(char *out, int64_t value) {
  return print(out, value);
}

char *mp_print_real(char *out, double value) {
  return print(out, value);
}

char *mp_print_float(char *out, float value) {
  return print(out, value);
}
