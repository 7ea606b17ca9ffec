#include "pipeline/stages/stage.h"

#include "pipeline/smooth/smooth_field.h"

static const mp_key keys[] = {
    {MP_KEY(mp_smooth_field_options, field, MP_KEY_TEXT), .is_required = true,
     .help = "a real-valued point field, of any number of components"},
    {MP_KEY(mp_smooth_field_options, iterations, MP_KEY_INTEGER), .default_value = "20", .max = 1e9,
     .help = "passes"},
    {MP_KEY(mp_smooth_field_options, lambda, MP_KEY_REAL), .default_value = "0.5", .max = 1,
     .help = "the part of the way to its neighbours' mean that a value moves"},
    {MP_KEY(mp_smooth_field_options, as, MP_KEY_TEXT),
     .help = "the name of a new field for the result; by default it replaces the field"},
    {0},
};

static void check(const mp_stage *stage) {
  mp_smooth_field_check(stage->options);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  mp_field result;
  if (mp_stage_find_field(stage, "field", schema, 0) >= 0 &&
      mp_smooth_field_find(stage->options, schema, &result) >= 0)
    mp_schema_put(schema, result);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  mp_json_set_text(metrics, "field", mp_mesh_smooth_field(mesh, stage->options, stage->monitor));
}

const mp_stage_kind mp_smooth_field_stage = {
    .op = "smooth_field",
    .summary = "moves a point field's values towards the mean of their edge neighbours'",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
