// The keys of the stage `adapt`. NaN, -1 and NULL switch an option off, or choose its default.
#pragma once

#include "pipeline/geometry/boundary.h"

typedef struct {
  mp_real_or_text size; // A length, or a point or cell field.
  const char *metric, *error;
  int64_t cells;
  double min_size, max_size, gradation, max_distance, feature_angle;
  int boundary; // MP_BOUNDARY_FIXED or MP_BOUNDARY_SLIDE.
  const char *regions, *weight;
  const char *const *fixed; // Names of sets, ended by NULL.
  bool avoid_intersections;
} mp_adapt_options;

#define MP_ADAPT_DEFAULTS                                                                          \
  ((mp_adapt_options){.size = {NAN, NULL},                                                         \
                      .cells = -1,                                                                 \
                      .min_size = NAN,                                                             \
                      .max_size = NAN,                                                             \
                      .gradation = NAN,                                                            \
                      .max_distance = NAN,                                                         \
                      .feature_angle = 30,                                                         \
                      .boundary = MP_BOUNDARY_SLIDE})

// With nothing to follow, `adapt` keeps the local sizes.
static inline bool mp_adapt_mends(const mp_adapt_options *options) {
  return isnan(options->size.real) && !options->size.text && !options->metric && !options->error;
}
