// The order of `adapt`'s passes, and when they end.
#pragma once

#include "kernels/remesh/cavity.h"
#include "pipeline/remesh/backdrop.h"

typedef struct {
  int64_t cells; // How many are wanted, or -1.
  bool mends;    // The sizes are the input's own.
  double max_distance;
  bool is_float32, fills_space;
  mp_gid input_cells;
} mp_schedule_options;

// Collective. Returns the cycles made. Between them, it offers the monitor its state.
int64_t mp_remesh_run(mp_remesh *remesh, mp_backdrop *backdrop, const mp_schedule_options *options,
                      const mp_monitor *monitor, const mp_mesh *mesh);
