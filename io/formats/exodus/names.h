// What Exodus calls its netCDF dimensions and variables.
#pragma once

#include "kernels/base/status.h"
#include "kernels/mesh/schema.h"

// A block's unnamed attributes are the cell fields "attribute_1", "attribute_2" and so on.
#define MP_EXODUS_ATTRIBUTE_FIELD "attribute_"

// `size`, `members` and `factors` are stems, to which a set's place is appended, counted from 1.
typedef struct {
  const char *count, *ids, *names, *status;
  const char *size, *members, *factors;
} mp_exodus_set_names;

// By mp_set_kind.
extern const mp_exodus_set_names mp_exodus_sets[];

// Its text lasts to the end of the expression that makes it.
typedef struct {
  char text[64];
} mp_exodus_name;

mp_exodus_name mp_exodus_format_name(const char *format, ...) MP_PRINTF(1);
#define MP_EXODUS_NAME(...) (mp_exodus_format_name(__VA_ARGS__).text)
