#include "pipeline/stages/stage.h"

#include "pipeline/topology/clean.h"

static const mp_key keys[] = {{0}};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  (void)stage;
  const mp_clean_result result = mp_mesh_clean(mesh);
  mp_json_set_count(metrics, "collapsed_cells", result.collapsed_cells);
  mp_json_set_count(metrics, "duplicate_cells", result.duplicate_cells);
  mp_json_set_count(metrics, "unused_points", result.unused_points);
}

const mp_stage_kind mp_compact_stage = {
    .op = "compact",
    .summary = "removes collapsed cells, duplicate cells and unused vertices",
    .keys = keys,
    .run = run,
};
