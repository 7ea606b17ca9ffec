#include "pipeline/stages/stage.h"

#include "pipeline/holes/fill_holes.h"

static const mp_key keys[] = {
    {MP_KEY(mp_fill_holes_options, max_edges, MP_KEY_INTEGER), .min = 3, .max = 1e15,
     .help = "leaves the holes that have more edges; by default it fills all"},
    {0},
};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_fill_holes_result result = mp_mesh_fill_holes(mesh, stage->options);
  mp_json_set_count(metrics, "filled_holes", result.filled);
  mp_json_set_count(metrics, "left_holes", result.left);
  mp_json_set_count(metrics, "merged_points", result.merged_points);
  mp_json_set_count(metrics, "dropped_fins", result.fins);
  mp_json_set_count(metrics, "added_points", result.added_points);
  mp_json_set_count(metrics, "added_cells", result.added_cells);
}

const mp_stage_kind mp_fill_holes_stage = {
    .op = "fill_holes",
    .summary = "closes a surface's holes, with triangles of the size of those around",
    .keys = keys,
    .run = run,
};
