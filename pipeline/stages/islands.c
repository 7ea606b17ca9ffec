#include "pipeline/stages/stage.h"

#include "pipeline/topology/islands.h"

static const mp_key keys[] = {
    {MP_KEY(mp_islands_options, min_cells, MP_KEY_INTEGER), .min = 1, .max = 1e15,
     .help = "drops parts with fewer cells"},
    {MP_KEY(mp_islands_options, largest, MP_KEY_INTEGER), .min = 1, .max = 1e15,
     .help = "keeps at most so many parts; of equal ones, those with the first vertices"},
    {0},
};

static void check(const mp_stage *stage) {
  const mp_islands_options *options = stage->options;
  if (options->min_cells < 0 && options->largest < 0)
    mp_setting_refuse(stage->setting, "islands needs min_cells, largest or both");
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_islands_result result = mp_mesh_drop_islands(mesh, stage->options);
  mp_json_set_count(metrics, "parts", result.parts);
  mp_json_set_count(metrics, "kept_parts", result.kept_parts);
  mp_json_set_count(metrics, "removed_cells", result.removal.removed_cells);
  mp_json_set_count(metrics, "unused_points", result.removal.unused_points);
}

const mp_stage_kind mp_islands_stage = {
    .op = "islands",
    .summary = "drops small parts, which are connected through vertices",
    .keys = keys,
    .check = check,
    .run = run,
};
