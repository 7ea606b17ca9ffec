// A step is the read, a stage or the write: one line of the log, one entry of the report, and one
// range for a profiler.
#pragma once

#include "io/report.h"
#include "kernels/progress.h"
#include "pipeline/mesh.h"

typedef struct {
  double start;
  json_t *measured; // For the step to fill.
} mp_step;

// The label must last until the step is finished.
mp_step mp_step_begin(const char *label);

// Collective. Logs the step, and adds to `entry` its time, the mesh's counts and what it measured.
// Returns `entry`.
json_t *mp_step_finish(mp_step step, const char *label, const mp_mesh *mesh, json_t *entry);
