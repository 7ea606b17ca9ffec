#include "pipeline/stages/stage.h"

#include "pipeline/geometry/quality.h"

#include <inttypes.h>

typedef struct {
  double min;
} quality_options;

static const mp_key keys[] = {
    {MP_KEY(quality_options, min, MP_KEY_REAL), .min = -2, .max = 2,
     .help = "if any cell scores less, the job writes its output and exits with 3"},
    {0},
};

static const mp_field quality_field = {
    .name = "scaled_jacobian", .association = MP_ON_CELLS, .type = MP_FLOAT64, .components = 1};

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  (void)stage;
  mp_schema_put(schema, quality_field);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const quality_options *options = stage->options;
  mp_stage_require_linear(stage, mesh);
  mp_mesh_add_field(mesh, quality_field, mp_mesh_measure_quality(mesh, metrics));
  const json_t *least = json_object_get(metrics, "least");
  if (!json_is_real(least))
    mp_setting_refuse(stage->setting, "quality scores triangles, quads, tets, hexes, wedges and "
                                      "pyramids, and the mesh has none");
  if (mp_json_count(metrics, "mirrored") > 0)
    mp_warn("%" PRId64 " valid cells are listed mirrored, and so score 0 or less; a stage with "
            "op = \"orient\" turns them",
            mp_json_count(metrics, "mirrored"));
  if (json_real_value(least) < options->min)
    mp_stage_note_violation(
        stage, "min", "cell %lld has a scaled Jacobian of %.6g, which is below %g",
        json_integer_value(json_array_get(json_object_get(metrics, "worst_cells"), 0)),
        json_real_value(least), options->min);
}

const mp_stage_kind mp_quality_stage = {
    .op = "quality",
    .summary = "adds the cell field scaled_jacobian, and reports on it",
    .keys = keys,
    .check_fields = check_fields,
    .run = run,
};
