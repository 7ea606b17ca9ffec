#include "pipeline/stages/stage.h"

#include "pipeline/clean.h"

typedef struct {
  double tolerance;
} weld_options;

static const mp_key keys[] = {
    {MP_KEY(weld_options, tolerance, MP_KEY_REAL), .fallback = "0", .least = 0, .most = 0,
     .help = "how far apart merged vertices may be; only exact copies can be merged"},
    {0},
};

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *measured) {
  mp_json_set_count(measured, "merged_points", mp_mesh_merge_coincident_verts(mesh));
  mp_compact_stage.run(stage, mesh, measured);
}

const mp_stage_kind mp_weld_stage = {
    .op = "weld",
    .summary = "merges vertices at one position into the first of them, then compacts",
    .keys = keys,
    .options_bytes = sizeof(weld_options),
    .run = run,
};
