#include "pipeline/stages/stage.h"

#include "io/report/report.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/morph/morph.h"
#include "pipeline/stages/motion_keys.h"

#include <stdlib.h>

static const mp_key keys[] = {
    {MP_KEY(mp_morph_options, displacement, MP_KEY_TEXT),
     .help = "a point field that says how far the boundary moves; its inner values are not used"},
    {MP_KEY(mp_morph_options, sets, MP_KEY_NAMES),
     .help = "in its place: sets that move rigidly, while the rest of the boundary stays"},
    MP_MOTION_KEYS(mp_morph_options),
    {0},
};

static void check(const mp_stage *stage) {
  mp_morph_check(stage->options);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  if (mp_stage_find_field(stage, "displacement", schema, 0) >= 0)
    mp_morph_find_field(stage->options, schema);
}

static void check_sets(const mp_stage *stage, mp_schema *schema) {
  free(mp_schema_choose_sets(schema, "sets", ((const mp_morph_options *)stage->options)->sets,
                             false));
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_morph_result result = mp_mesh_morph(mesh, stage->options);
  mp_json_set_count(metrics, "moved_points", result.moved_points);
  mp_json_set_count(metrics, "steps", result.steps);
  mp_json_set_real(metrics, "least_before", result.least_before);
  mp_json_set_real(metrics, "least", result.least);
  mp_json_set_real(metrics, "largest_move", result.largest_move);
}

const mp_stage_kind mp_morph_stage = {
    .op = "morph",
    .summary = "moves a boundary, and the interior follows",
    .keys = keys,
    .bytes_a_point = 500,
    .check = check,
    .check_fields = check_fields,
    .check_sets = check_sets,
    .run = run,
};
