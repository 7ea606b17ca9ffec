#include "pipeline/stages/curving.h"

#include "io/report/report.h"

#include <inttypes.h>

void mp_stage_report_curving(const mp_stage *stage, mp_curving_result result, json_t *metrics) {
  mp_json_set_count(metrics, "curved_points", result.curved_points);
  mp_json_set_count(metrics, "held_back", result.held_back);
  if (20 * result.held_back > result.curved_points)
    mp_warn("%s stopped %" PRId64 " of %" PRId64
            " new vertices short of the curved surface, where they would have spoilt thin cells",
            stage->kind->op, result.held_back, result.curved_points);
}
