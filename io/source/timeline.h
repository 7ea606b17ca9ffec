// The time steps of an input. A file may hold several series, such as one for each field, and they
// need not all have the same times. The file's steps are then all the times of all its series.
#pragma once

#include "kernels/base/base.h"

typedef struct {
  char *name;
  int64_t count;
  double *times;     // NULL if the file does not give them.
  bool is_asked_for; // The job names one of its fields, so the default step must be one of its own.
} mp_time_series;

typedef struct {
  mp_time_series *series;
  int series_count;

  // Set by mp_timeline_choose:
  int64_t steps, step; // The file has no time if there are no steps.
  double *times;       // Of all the steps; NULL if they are unknown.
  double time;         // NaN likewise.
  double tolerance;    // For matching a series' times to `time`. NaN to match by position.
} mp_timeline;

// Adds a series, and returns its index. `times` may be NULL.
int mp_timeline_add(mp_timeline *timeline, const char *name, int64_t count, MP_TAKES double *times);

// Chooses `step`, unless that is negative; or the step nearest to `time`, unless that is NaN; or
// the last. Fails if the file at `path` has no such step.
bool mp_timeline_choose(mp_timeline *timeline, const char *path, int64_t step, double time);

// Which of a series' entries belongs to the chosen step, or -1 with a warning if none does. A lone
// entry belongs to every step, with a warning if it `has_fields` and its time differs.
int64_t mp_timeline_find_entry(const mp_timeline *timeline, int series, bool has_fields);

void mp_timeline_free(mp_timeline *timeline);
