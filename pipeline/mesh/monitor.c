#include "pipeline/mesh/monitor.h"

#include "kernels/backend/memory.h"
#include "kernels/base/progress.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"

int64_t mp_monitor_saved_iterations(const mp_monitor *monitor) {
  return monitor && monitor->saved_number ? monitor->saved_number(monitor->context, "iteration")
                                          : 0;
}

int64_t mp_monitor_restore(const mp_monitor *monitor, const mp_mesh *mesh,
                           const mp_restart_state *state) {
  const int64_t done = mp_monitor_saved_iterations(monitor);
  const size_t row_bytes = (size_t)state->components * sizeof(double);
  for (int at = 0; done > 0 && at < state->count; at++) {
    MP_SCRATCH double *rows = monitor->read_saved(monitor->context, at, row_bytes,
                                                  mesh->verts.own.first, mesh->verts.own.count);
    // A mesh that was read from a checkpoint has no gaps in its ids.
    const mp_lid verts = mesh->verts.own.count;
    MP_SCRATCH double *own = mp_look_up(verts, rows, row_bytes, mp_mesh_overlap(mesh)->ids, verts);
    mp_overlap_fetch(mp_mesh_overlap(mesh), own, row_bytes, *state->variables[at]);
  }
  return done;
}

bool mp_monitor_poll(const mp_monitor *monitor, const mp_mesh *mesh, const mp_restart_state *state,
                     int64_t done, int64_t total) {
  mp_backend_wait();
  mp_progress(done, total);
  mp_progress_tick(); // Also without a total.
  if (monitor && monitor->poll)
    monitor->poll(monitor->context, mesh, state, done);
  return mp_agree();
}

int64_t mp_sweeps_between_polls(const mp_mesh *mesh) {
  const int64_t vertex_sweeps = mp_backend()->is_host ? 1 << 24 : 1 << 29;
  return MP_MIN(1024, 1 + vertex_sweeps / (1 + mesh->verts.own.total / mp_ranks()));
}
