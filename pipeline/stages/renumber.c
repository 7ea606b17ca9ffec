#include "pipeline/stages/stage.h"

#include "io/report/report.h"
#include "pipeline/mesh/renumber.h"

static const mp_key keys[] = {{0}};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  (void)stage;
  const mp_renumber_result result = mp_mesh_renumber(mesh);
  mp_json_set_real(metrics, "row_distance_before", result.before);
  mp_json_set_real(metrics, "row_distance", result.after);
}

const mp_stage_kind mp_renumber_stage = {
    .op = "renumber",
    .summary =
        "sorts vertices and cells along a Hilbert curve, so that neighbours are near in memory",
    .keys = keys,
    .works_in_any_order = true,
    .run = run,
};
