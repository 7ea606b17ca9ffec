// What the stages `refine` and `order` share. Their options have an mp_curving_options named
// `curving`.
#pragma once

#include "pipeline/adapt/curving.h"
#include "pipeline/stages/stage.h"

// clang-format off
#define MP_CURVING_KEYS(options)                                                                   \
  {"curved", MP_KEY_FLAG, offsetof(options, curving.curved), .default_value = "false",             \
   .help = "puts new boundary vertices on the smooth surface through the old ones"},               \
  {"feature_angle", MP_KEY_REAL, offsetof(options, curving.feature_angle), .max = 90,              \
   .help = "curved: sharper edges and turns are creases and corners; by default 40"}
// clang-format on

void mp_stage_report_curving(const mp_stage *stage, mp_curving_result result, json_t *metrics);
