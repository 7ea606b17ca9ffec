#include "pipeline/stages/stage.h"

#include "pipeline/geometry/normals.h"
#include "pipeline/geometry/periodic.h"
#include "pipeline/topology/weld.h"

static const mp_key keys[] = {
    {MP_KEY(mp_weld_options, tolerance, MP_KEY_REAL), .default_value = "0", .max = 1e150,
     .help = "vertices this near each other merge, and so do chains of them"},
    {0},
};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_weld_result result = mp_mesh_weld(mesh, stage->options);
  if (result.merged_points > 0)
    mp_mesh_refresh_normals(mesh);
  if (result.largest_move > 0)
    mp_mesh_require_matching_sides(mesh, "weld");
  mp_json_set_count(metrics, "merged_points", result.merged_points);
  mp_json_set_real(metrics, "largest_move", result.largest_move);
  mp_json_set_count(metrics, "collapsed_cells", result.cleaned.collapsed_cells);
  mp_json_set_count(metrics, "duplicate_cells", result.cleaned.duplicate_cells);
  mp_json_set_count(metrics, "unused_points", result.cleaned.unused_points);
}

const mp_stage_kind mp_weld_stage = {
    .op = "weld",
    .summary = "merges vertices at or near one position into the first of them, then compacts",
    .keys = keys,
    .run = run,
};
