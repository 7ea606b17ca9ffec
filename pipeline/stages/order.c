#include "pipeline/stages/stage.h"

#include "pipeline/adapt/order.h"
#include "pipeline/stages/curving.h"

static const mp_key keys[] = {
    {MP_KEY(mp_order_options, to, MP_KEY_INTEGER), .is_required = true, .min = 1, .max = 2,
     .help = "2 adds a node on each edge; 1 keeps only the corners"},
    MP_CURVING_KEYS(mp_order_options),
    {0},
};

static void check(const mp_stage *stage) {
  mp_order_check(stage->options);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_order_options *options = stage->options;
  const mp_curving_result result = mp_mesh_set_order(mesh, options);
  if (options->curving.curved)
    mp_stage_report_curving(stage, result, metrics);
}

const mp_stage_kind mp_order_stage = {
    .op = "order",
    .summary = "adds or drops mid-side nodes",
    .keys = keys,
    .bytes_a_point = 1400,
    .check = check,
    .run = run,
};
