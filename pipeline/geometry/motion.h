// A rigid motion as the keys of `transform` and `morph` give it. NaN leaves a key out.
#pragma once

#include "kernels/math/matrix.h"

typedef struct {
  double rotate; // In degrees.
  mp_vec axis, center, translate;
} mp_motion_options;

static inline bool mp_motion_is_given(const mp_motion_options *options) {
  return !isnan(options->rotate) || !isnan(options->translate.x);
}

void mp_motion_check(const mp_motion_options *options);

// The motion with its angle and its translation multiplied by `share`.
mp_rigid_motion mp_motion_of(const mp_motion_options *options, double share);
