// Numbers as decimal text, whatever the locale.
#pragma once

#include "kernels/base/base.h"

MP_BEGIN_C

// These read a number at the start of [at, end), and return where it stops; NULL if there is none.

const char *mp_parse_integer(const char *at, const char *end, int64_t *value);
const char *mp_parse_real(const char *at, const char *end, double *value);
const char *mp_parse_float(const char *at, const char *end, float *value);

// The most that a printed number takes.
enum { MP_DECIMAL_BYTES = 24 };

// These write the shortest text that reads back as the same number, with no NUL, and return its
// end.

char *mp_print_integer(char *out, int64_t value);
char *mp_print_real(char *out, double value);
char *mp_print_float(char *out, float value);

MP_END_C
