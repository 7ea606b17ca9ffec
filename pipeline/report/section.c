#include "pipeline/report/section.h"

#include "kernels/backend/backend.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>

mp_section mp_section_begin(const char *label) {
  mp_backend_begin_range(label);
  mp_progress_enter(label);
  return (mp_section){mp_seconds(), json_object()};
}

json_t *mp_section_finish(mp_section section, const char *label, const mp_mesh *mesh,
                          json_t *entry) {
  mp_backend_wait();
  mp_agree();
  mp_backend_end_range();
  mp_progress_leave();
  const double seconds = mp_seconds() - section.start;
  mp_json_set_real(entry, "seconds", seconds);
  mp_json_set_count(entry, "points", mesh->verts.own.total);
  mp_json_set_count(entry, "cells", mesh->own_cells.total);
  MP_HOST_SCRATCH char *details = mp_report_describe(section.metrics);
  mp_log("%-12s %11" PRId64 " points %11" PRId64 " cells %8.3f s%s%s", label, mesh->verts.own.total,
         mesh->own_cells.total, seconds, details ? "  " : "", details ? details : "");
  json_object_update_new(entry, section.metrics);
  return entry;
}
