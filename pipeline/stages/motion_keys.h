// The keys of a rigid motion, for options that have an mp_motion_options named `motion`.
#pragma once

#include "io/config/keys.h"

#define MP_MOTION_KEY(options, key, key_type)                                                      \
  .name = #key, .type = (key_type), .offset = offsetof(options, motion.key)

// clang-format off
#define MP_MOTION_KEYS(options)                                                                    \
  {MP_MOTION_KEY(options, rotate, MP_KEY_REAL), .min = -360, .max = 360,                           \
   .help = "degrees, anticlockwise as seen from the tip of axis"},                                 \
  {MP_MOTION_KEY(options, axis, MP_KEY_VECTOR), .help = "of the rotation; by default z"},          \
  {MP_MOTION_KEY(options, center, MP_KEY_VECTOR),                                                  \
   .help = "a point on that axis; by default the origin"},                                         \
  {MP_MOTION_KEY(options, translate, MP_KEY_VECTOR), .help = "a shift, after the rotation"}
// clang-format on
