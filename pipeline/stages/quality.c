#include "pipeline/stages/stage.h"

#include "pipeline/report/summary.h"

#include <inttypes.h>

typedef struct {
  double min;
} quality_options;

static const mp_key keys[] = {
    {MP_KEY(quality_options, min, MP_KEY_REAL), .min = -2, .max = 2,
     .help = "if any cell scores less, the job writes its output and exits with 3"},
    {0},
};

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  (void)stage;
  mp_schema_put(schema, mp_quality_field);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const quality_options *options = stage->options;
  const mp_quality result = mp_mesh_add_quality(mesh);
  json_object_update_new(metrics, mp_quality_as_json(&result));
  if (result.least < options->min)
    mp_stage_note_violation(stage, "min",
                            "cell %" PRId64 " has a scaled Jacobian of %.6g, which is below %g",
                            result.worst_cells[0], result.least, options->min);
}

const mp_stage_kind mp_quality_stage = {
    .op = "quality",
    .summary = "adds the cell field scaled_jacobian, and reports on it",
    .keys = keys,
    .check_fields = check_fields,
    .run = run,
};
