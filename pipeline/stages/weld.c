#include "pipeline/stages/stage.h"

#include "kernels/backend/memory.h"
#include "pipeline/mesh/points.h"
#include "pipeline/topology/clean.h"
#include "pipeline/topology/weld.h"

typedef struct {
  double tolerance;
} weld_options;

static const mp_key keys[] = {
    {MP_KEY(weld_options, tolerance, MP_KEY_REAL), .default_value = "0", .max = 1e150,
     .help = "vertices this near each other merge, and so do chains of them"},
    {0},
};

static double measure_moves(const mp_mesh *mesh, const mp_gid *kept_rows) {
  const mp_lid count = mesh->verts.own.count;
  MP_SCRATCH double *ends = mp_look_up(count, mesh->points, 3 * sizeof *ends, kept_rows, count);
  return mp_longest_move_of(mesh->points, ends, count);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const weld_options *options = stage->options;
  mp_gid merged = mp_mesh_merge_coincident_verts(mesh);
  double move = 0;
  if (options->tolerance > 0 && mesh->verts.own.total > 0) {
    MP_SCRATCH mp_gid *kept_rows = mp_mesh_find_clusters(
        mesh, options->tolerance, mp_setting_find(stage->setting, "tolerance"));
    move = measure_moves(mesh, kept_rows);
    merged += mp_mesh_merge_verts(mesh, kept_rows);
  }
  mp_json_set_count(metrics, "merged_points", merged);
  mp_json_set_real(metrics, "largest_move", move);
  mp_compact_stage.run(stage, mesh, metrics);
}

const mp_stage_kind mp_weld_stage = {
    .op = "weld",
    .summary = "merges vertices at or near one position into the first of them, then compacts",
    .keys = keys,
    .run = run,
};
