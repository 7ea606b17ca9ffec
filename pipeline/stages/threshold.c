#include "pipeline/stages/stage.h"

#include "pipeline/topology/threshold.h"

typedef struct {
  const char *field;
  double min, max;
} threshold_options;

static const mp_key keys[] = {
    {MP_KEY(threshold_options, field, MP_KEY_TEXT), .is_required = true,
     .help =
         "a field of one component; a point field must be in range at all of a cell's vertices"},
    {MP_KEY(threshold_options, min, MP_KEY_REAL), .min = -INFINITY, .max = INFINITY,
     .help = "the least value kept"},
    {MP_KEY(threshold_options, max, MP_KEY_REAL), .min = -INFINITY, .max = INFINITY,
     .help = "the greatest value kept"},
    {0},
};

static void check(const mp_stage *stage) {
  const threshold_options *options = stage->options;
  if (isnan(options->min) && isnan(options->max))
    mp_setting_refuse(stage->setting, "a threshold needs min, max or both");
  if (options->min > options->max)
    mp_setting_refuse(mp_setting_find(stage->setting, "min"), "must not be above max");
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  mp_stage_find_field(stage, "field", schema, MP_WANT_SCALAR);
}

// An integer as it was written, which a double may have rounded.
static long double exact_bound(const mp_stage *stage, const char *key, double value) {
  const mp_setting *bound = mp_setting_find(stage->setting, key);
  return bound && bound->kind == MP_SETTING_INTEGER ? (long double)bound->integer : value;
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const threshold_options *given = stage->options;
  const mp_removal result = mp_mesh_threshold(
      mesh, &(mp_threshold_options){given->field, exact_bound(stage, "min", given->min),
                                    exact_bound(stage, "max", given->max)});
  mp_json_set_count(metrics, "removed_cells", result.removed_cells);
  mp_json_set_count(metrics, "unused_points", result.unused_points);
}

const mp_stage_kind mp_threshold_stage = {
    .op = "threshold",
    .summary = "keeps the cells where a field lies in a closed range",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
