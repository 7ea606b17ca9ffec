// The global fields of all steps of a series, as VTKHDF holds them: each one's rows end to end.
#pragma once

#include "kernels/mesh/schema.h"

typedef struct {
  int64_t steps;
  mp_global_field *fields;
  int64_t **firsts, **rows; // For each field and step. A step that changes nothing adds no rows.
  int count;
  bool varies;
} mp_global_history;

// Steps must come in order. The time is left out, as a series has its own list of them.
void mp_global_history_add(mp_global_history *history, int64_t step, const mp_schema *schema);
void mp_global_history_free(mp_global_history *history);
