// The kinds of stage. A new one needs a file in this folder and a place in this list.
#pragma once

#include "pipeline/stages/stage.h"

// clang-format off
#define MP_STAGE_KINDS(X)                                                                          \
  X(smooth) X(optimize) X(smooth_field) X(project)                                                 \
  X(compact) X(weld) X(threshold) X(islands) X(surface) X(decimate) X(refine) X(adapt)             \
  X(order) X(fill_holes) X(transform) X(renumber) X(morph) X(transfer)                             \
  X(quality) X(validate) X(distance) X(orient) X(normals)                                          \
  X(write) X(repeat)
// clang-format on

#define MP_DECLARE_STAGE_KIND(op) extern const mp_stage_kind mp_##op##_stage;
MP_STAGE_KINDS(MP_DECLARE_STAGE_KIND)

extern const mp_stage_kind *const mp_stage_kinds[]; // Ends with NULL.

// The kind with this name, in any letter case; or a refusal at `where`, and NULL.
const mp_stage_kind *mp_stage_kind_find(const char *op, const mp_setting *where);

// Parses and checks a list of stage tables, which may be NULL. The stages point into it.
mp_stage_list mp_stages_parse(mp_setting *list, const char *job_path,
                              const mp_input_options *input);
