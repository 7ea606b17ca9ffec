#include "pipeline/stages/stage.h"

#include "pipeline/topology/clean.h"

static const mp_key keys[] = {{0}};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  (void)stage;
  mp_json_set_count(metrics, "collapsed_cells", mp_mesh_remove_collapsed_cells(mesh));
  mp_json_set_count(metrics, "duplicate_cells", mp_mesh_remove_duplicate_cells(mesh));
  mp_json_set_count(metrics, "unused_points", mp_mesh_remove_unused_verts(mesh));
}

const mp_stage_kind mp_compact_stage = {
    .op = "compact",
    .summary = "removes collapsed cells, duplicate cells and unused vertices",
    .keys = keys,
    .run = run,
};
