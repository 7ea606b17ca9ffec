// A section is a timed part of a run, such as the read, a stage or the write: one line of the log,
// one entry of the report, and one range for a profiler.
#pragma once

#include "io/report/report.h"
#include "kernels/base/progress.h"
#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/comm.h"

typedef struct {
  double start;
  json_t *metrics;    // For the caller to fill.
  mp_traffic traffic; // At the start.
} mp_section;

// The label must last until the section is finished.
mp_section mp_section_begin(const char *label);

// Collective. Logs the section. Returns `entry`, with the time, the mesh's counts and the metrics.
json_t *mp_section_finish(MP_TAKES mp_section section, const char *label, const mp_mesh *mesh,
                          json_t *entry);
