// The fields that an operation's options name. A NULL name gives -1 or NULL, and so does a refusal,
// which blames `option`.
#pragma once

#include "pipeline/mesh/mesh.h"

enum {
  MP_WANT_POINTS = 1,
  MP_WANT_CELLS = 2,
  MP_WANT_SCALAR = 4,
  MP_WANT_REAL = 8,
  MP_WANT_TENSOR = 16
};

// The index of a field, which must meet the MP_WANT_ flags in `wants`.
int mp_schema_require_field(const mp_schema *schema, const char *option, const char *name,
                            int wants);

// For the option `regions`: a number for each own cell, equal where the named field and the
// cells' sets are. NULL if there are neither.
uint64_t *mp_mesh_regions(const mp_mesh *mesh, const char *name);

typedef struct {
  double min, max;
  bool allows_nan;
  const char *wording; // As in "it must be ...".
} mp_value_rule;

// Collective. A point field of one component as doubles, which must obey the rule.
double *mp_mesh_reals(const mp_mesh *mesh, const char *option, const char *name,
                      mp_value_rule rule);

// Collective. The same for lengths that may be on cells too. A vertex then gets the least of its
// cells', or infinity.
double *mp_mesh_vert_sizes(const mp_mesh *mesh, const char *option, const char *name,
                           mp_value_rule rule);

// Collective. The same for the option `weight`, whose values run from 0 to 1.
double *mp_mesh_weights(const mp_mesh *mesh, const char *name);
