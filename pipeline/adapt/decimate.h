// Decimation of a surface by edge collapses, ordered by Garland and Heckbert's quadric error.
#pragma once

#include "pipeline/geometry/boundary.h"
#include "pipeline/mesh/monitor.h"

#include <math.h>

// The keys of the stage `decimate`. NaN, -1 and NULL switch an option off.
typedef struct {
  double keep, max_error, min_edge, min_angle, feature_angle;
  int64_t cells;
  int boundary; // MP_BOUNDARY_FIXED or MP_BOUNDARY_SLIDE.
  const char *regions, *weight;
  const char *const *fixed;    // Names of sets, ended by NULL.
  const char *const *preserve; // Names of point fields, likewise.
  double corner_angle;
  bool avoid_intersections;
} mp_decimate_options;

#define MP_DECIMATE_DEFAULTS                                                                       \
  ((mp_decimate_options){.keep = NAN,                                                              \
                         .max_error = NAN,                                                         \
                         .min_edge = NAN,                                                          \
                         .min_angle = 5,                                                           \
                         .feature_angle = NAN,                                                     \
                         .cells = -1,                                                              \
                         .boundary = MP_BOUNDARY_SLIDE,                                            \
                         .corner_angle = NAN})

typedef struct {
  mp_gid triangulated_cells;
  int64_t passes;
  double error;
  const char *stopped_by; // An option's name, "folds" or "topology".
} mp_decimate_result;

// Refuses options that are invalid whatever the mesh.
void mp_decimate_check(const mp_decimate_options *options);

// Collective.
mp_decimate_result mp_mesh_decimate(mp_mesh *mesh, const mp_decimate_options *options,
                                    const mp_monitor *monitor);
