#include "pipeline/stages/stage.h"

#include "io/report/report.h"
#include "pipeline/geometry/transform.h"
#include "pipeline/stages/motion_keys.h"

#include <stdlib.h>

static const mp_key keys[] = {
    {MP_KEY(mp_transform_options, scale, MP_KEY_VECTOR), .takes_number = true,
     .help = "about the origin, before the rest; a negative factor mirrors"},
    MP_MOTION_KEYS(mp_transform_options),
    {MP_KEY(mp_transform_options, fields, MP_KEY_NAMES),
     .help = "vectors and tensors that must turn, though the file does not call them so"},
    {0},
};

static void check(const mp_stage *stage) {
  mp_transform_check(stage->options);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  free(mp_transform_choose_fields(stage->options, schema));
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_transform_result result = mp_mesh_transform(mesh, stage->options);
  mp_json_set_count(metrics, "turned_fields", result.turned_fields);
  json_object_set_new(metrics, "mirrored", json_boolean(result.mirrors));
}

const mp_stage_kind mp_transform_stage = {
    .op = "transform",
    .summary = "scales, turns and moves the mesh, with its vectors and tensors",
    .keys = keys,
    .works_in_any_order = true,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
