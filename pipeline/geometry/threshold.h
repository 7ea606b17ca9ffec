// Keeping the cells where a field lies in a closed range, or those of some sets.
#pragma once

#include "pipeline/topology/clean.h"

#include <math.h>

enum { MP_ONLY_COMPONENT = -1, MP_ANY_COMPONENT = -2 };

typedef struct {
  const char *field;
  long double min, max;    // NaN for no bound. A long double holds every 64-bit integer.
  int component;           // From 0, or one of the above.
  const char *const *sets; // In place of the field: names, ended by NULL.
  const char *cut;         // The facet set for the faces that are laid open, or NULL.
} mp_threshold_options;

#define MP_THRESHOLD_DEFAULTS                                                                      \
  ((mp_threshold_options){NULL, NAN, NAN, MP_ONLY_COMPONENT, NULL, NULL})

// Refuses a field that the options do not suit. Returns its index, or -1.
int mp_threshold_find_field(const mp_schema *schema, const mp_threshold_options *options);

// Collective. A point field must be in range at all of a cell's vertices. A cell of lower dimension
// follows the cells that it lies on.
mp_removal mp_mesh_threshold(mp_mesh *mesh, const mp_threshold_options *options);
