#include "pipeline/stages/stage.h"

#include "pipeline/adapt/refine.h"
#include "pipeline/stages/curving.h"

static const mp_key keys[] = {
    {MP_KEY(mp_refine_options, levels, MP_KEY_INTEGER), .max = 64,
     .help = "halves every edge so many times; with max_edge or size, the most rounds of splits"},
    {MP_KEY(mp_refine_options, max_edge, MP_KEY_REAL), .excludes_min = true, .max = INFINITY,
     .help = "splits until no edge is longer"},
    {MP_KEY(mp_refine_options, size, MP_KEY_TEXT),
     .help = "a point or cell field; splits until no edge is longer than it is at either end"},
    MP_CURVING_KEYS(mp_refine_options),
    {0},
};

static void check(const mp_stage *stage) {
  mp_refine_check(stage->options);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  mp_stage_find_field(stage, "size", schema, MP_WANT_SCALAR);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_refine_options *options = stage->options;
  const mp_refine_result result = mp_mesh_refine(mesh, options, stage->monitor);
  mp_json_set_count(metrics, "rounds", result.rounds);
  if (options->curving.curved)
    mp_stage_report_curving(stage, result.curving, metrics);
}

const mp_stage_kind mp_refine_stage = {
    .op = "refine",
    .summary = "splits the edges of triangles and tets at their middles",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
