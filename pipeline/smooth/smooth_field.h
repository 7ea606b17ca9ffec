// Laplacian smoothing of a point field's values.
#pragma once

#include "pipeline/mesh/monitor.h"

// The keys of the `smooth_field` stage.
typedef struct {
  const char *field, *as;
  int64_t iterations;
  double lambda;
} mp_smooth_field_options;

#define MP_SMOOTH_FIELD_DEFAULTS ((mp_smooth_field_options){.iterations = 20, .lambda = 0.5})

// Refuses options that are invalid whatever the mesh.
void mp_smooth_field_check(const mp_smooth_field_options *options);

// Returns the index of the field to smooth, and describes the result; or refuses, and returns -1.
int mp_smooth_field_find(const mp_smooth_field_options *options, const mp_schema *schema,
                         mp_field *result);

// Collective. Returns the name of the result.
const char *mp_mesh_smooth_field(mp_mesh *mesh, const mp_smooth_field_options *options,
                                 const mp_monitor *monitor);
