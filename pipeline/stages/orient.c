#include "pipeline/stages/stage.h"

#include "pipeline/geometry/orientation.h"

static const mp_key keys[] = {{0}};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  (void)stage;
  mp_json_set_count(metrics, "turned_cells", mp_mesh_orient(mesh));
}

const mp_stage_kind mp_orient_stage = {
    .op = "orient",
    .summary = "turns mirrored volume cells positive, and a surface's consistent and outward",
    .keys = keys,
    .bytes_a_point = 400,
    .run = run,
};
