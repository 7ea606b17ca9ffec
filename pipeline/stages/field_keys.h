// The fields that a stage's keys name.
#pragma once

#include "pipeline/stages/stage.h"

enum { MP_WANT_POINTS = 1, MP_WANT_CELLS = 2, MP_WANT_SCALAR = 4, MP_WANT_REAL = 8 };

// The field's place. It is -1 if the key is absent, or after a refusal.
int mp_stage_find_field(const mp_stage *stage, const char *key, const mp_schema *schema, int wants);

// Checks the keys `regions` and `weight`, which several stages share.
void mp_stage_check_regions_and_weight(const mp_stage *stage, mp_schema *schema);

// These give a row for each own cell or vertex, or NULL if the key is absent.

// A number for each cell that is equal where `regions` is.
uint64_t *mp_stage_regions(const mp_stage *stage, const mp_mesh *mesh);

// A point field of one component, as doubles. Collective: it refuses a value outside
// [least, most], and NaN unless that is allowed.
typedef struct {
  double least, most;
  bool allows_nan;
  const char *wording;
} mp_value_rule;

double *mp_stage_reals(const mp_stage *stage, const char *key, const mp_mesh *mesh,
                       mp_value_rule rule);
double *mp_stage_weights(const mp_stage *stage, const mp_mesh *mesh);
