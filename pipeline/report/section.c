#include "pipeline/report/section.h"

#include "kernels/backend/backend.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>

mp_section mp_section_begin(const char *label) {
  mp_backend_begin_range(label);
  mp_progress_enter(label);
  return (mp_section){mp_seconds(), json_object(), mp_comm_traffic()};
}

json_t *mp_section_finish(mp_section section, const char *label, const mp_mesh *mesh,
                          json_t *entry) {
  mp_backend_wait();
  mp_agree();
  const mp_traffic now = mp_comm_traffic();
  uint64_t traffic[2] = {(uint64_t)(now.bytes - section.traffic.bytes),
                         (uint64_t)(1e9 * (now.seconds - section.traffic.seconds))};
  mp_comm_reduce_each(MP_OP_SUM, traffic, MP_COUNT_OF(traffic));
  mp_backend_end_range();
  mp_progress_leave();
  const double seconds = mp_seconds() - section.start;
  mp_json_set_real(entry, "seconds", seconds);
  mp_json_set_count(entry, "exchange_bytes", (int64_t)traffic[0]);
  mp_json_set_real(entry, "exchange_seconds", 1e-9 * (double)traffic[1]);
  mp_json_set_count(entry, "points", mesh->verts.own.total);
  mp_json_set_count(entry, "cells", mesh->own_cells.total);
  MP_HOST_SCRATCH char *details = mp_report_describe(section.metrics);
  mp_log("%-12s %11" PRId64 " points %11" PRId64 " cells %8.3f s%s%s", label, mesh->verts.own.total,
         mesh->own_cells.total, seconds, details ? "  " : "", details ? details : "");
  json_object_update_new(entry, section.metrics);
  return entry;
}
