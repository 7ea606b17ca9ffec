// Keeping the cells where a field lies in a closed range.
#pragma once

#include "pipeline/topology/clean.h"

#include <math.h>

typedef struct {
  const char *field;
  long double min, max; // NaN for no bound. A long double holds every 64-bit integer.
} mp_threshold_options;

#define MP_THRESHOLD_DEFAULTS ((mp_threshold_options){NULL, NAN, NAN})

// Collective. A point field must be in range at all of a cell's vertices.
mp_removal mp_mesh_threshold(mp_mesh *mesh, const mp_threshold_options *options);
