// An order in which the CPU makes several sweeps while their values are in its cache.
//
// A slice takes its next sweep as soon as all its neighbours have caught up with it. That is also
// when no one still needs the values that it overwrites, so nothing is copied or computed twice.
// Each thread goes along its own stretch of the curve. Slices beside another thread's or rank's
// take only the first sweep, and what that holds up is left over for ordinary sweeps.
#pragma once

#include "kernels/sweep.h"

enum { MP_SCHEDULED_SWEEPS = 8 };

typedef struct {
  int threads; // 0 for no schedule.
  int64_t *step_counts;
  uint32_t *steps;   // A slice, times the number of sweeps, plus which sweep it takes.
  mp_lid *leftovers; // Those that are furthest behind come first.
  mp_lid leftover_counts[MP_SCHEDULED_SWEEPS]; // How many of them still need each sweep.
} mp_schedule;

// Only for the CPU back end. `held` lists further slices that take only the first sweep.
mp_schedule mp_schedule_create(const mp_graph *graph, const mp_lid *held, mp_lid held_count);
void mp_schedule_free(mp_schedule *schedule);

// Each sweep reads what the one before wrote, and writes what that read.
void mp_schedule_run(const mp_schedule *schedule, const mp_sweep_args sweeps[MP_SCHEDULED_SWEEPS]);
