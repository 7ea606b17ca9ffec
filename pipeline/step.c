#include "pipeline/step.h"

#include "kernels/backend.h"
#include "kernels/host.h"
#include "pipeline/comm.h"

#include <inttypes.h>

mp_step mp_step_begin(const char *label) {
  mp_backend_begin_range(label);
  mp_progress_enter(label);
  return (mp_step){mp_seconds(), json_object()};
}

json_t *mp_step_finish(mp_step step, const char *label, const mp_mesh *mesh, json_t *entry) {
  mp_backend_wait();
  mp_agree();
  mp_backend_end_range();
  mp_progress_leave();
  const double seconds = mp_seconds() - step.start;
  mp_json_set_real(entry, "seconds", seconds);
  mp_json_set_count(entry, "points", mesh->verts.own.total);
  mp_json_set_count(entry, "cells", mesh->own_cells.total);
  MP_HOST_SCRATCH char *details = mp_report_describe(step.measured);
  mp_say("%-12s %11" PRId64 " points %11" PRId64 " cells %8.3f s%s%s", label, mesh->verts.own.total,
         mesh->own_cells.total, seconds, details ? "  " : "", details ? details : "");
  json_object_update_new(entry, step.measured);
  return entry;
}
