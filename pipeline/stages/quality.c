#include "pipeline/stages/stage.h"

#include "pipeline/report/summary.h"

#include <inttypes.h>
#include <strings.h>

typedef struct {
  double min;
  const char *const *measures;
} quality_options;

static const mp_key keys[] = {
    {MP_KEY(quality_options, min, MP_KEY_REAL), .min = -2, .max = 2,
     .help = "if any scaled Jacobian is less, the job writes its output and exits with 3"},
    {MP_KEY(quality_options, measures, MP_KEY_NAMES),
     .help = "the cell fields to add: scaled_jacobian (the default), mean_ratio, min_angle, "
             "aspect_ratio, non_orthogonality, skewness"},
    {0},
};

// A bit for each.
static int chosen_measures(const mp_stage *stage) {
  const char *const *names = ((const quality_options *)stage->options)->measures;
  int chosen = names ? 0 : 1 << MP_SCALED_JACOBIAN;
  for (; names && *names; names++) {
    int at = 0;
    while (at < MP_QUALITY_MEASURES && strcasecmp(*names, mp_quality_measure_names[at]) != 0)
      at++;
    if (at == MP_QUALITY_MEASURES)
      mp_refuse_unknown(mp_setting_find(stage->setting, "measures"), "measure", *names,
                        mp_quality_measure_names);
    chosen |= 1 << at;
  }
  return chosen;
}

static void check(const mp_stage *stage) {
  chosen_measures(stage);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  for (mp_quality_measure kind = MP_SCALED_JACOBIAN; kind < MP_QUALITY_MEASURES; kind++)
    if (chosen_measures(stage) >> kind & 1)
      mp_schema_put(schema, mp_quality_field(kind));
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const quality_options *options = stage->options;
  const int chosen = chosen_measures(stage);
  mp_quality_range ranges[MP_QUALITY_MEASURES] = {0};
  const mp_quality result = mp_mesh_add_quality(mesh, chosen, ranges);
  json_object_update_new(metrics, mp_quality_as_json(&result));
  for (int kind = 0; kind < MP_QUALITY_MEASURES; kind++) {
    if (!(chosen >> kind & 1))
      continue;
    json_t *range = json_object();
    mp_json_set_real(range, "least", ranges[kind].least);
    mp_json_set_real(range, "mean", ranges[kind].mean);
    mp_json_set_real(range, "most", ranges[kind].most);
    json_object_set_new(metrics, mp_quality_measure_names[kind], range);
  }
  if (result.least < options->min)
    mp_stage_note_violation(stage, "min",
                            "cell %" PRId64 " has a scaled Jacobian of %.6g, which is below %g",
                            result.worst_cells[0], result.least, options->min);
}

const mp_stage_kind mp_quality_stage = {
    .op = "quality",
    .summary = "adds cell fields that measure shape, and reports on them",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
