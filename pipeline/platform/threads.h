// How many OpenMP threads a rank runs, and on which cores.
#pragma once

#include "kernels/base/base.h"
#include "pipeline/platform/quotas.h"

typedef struct {
  int count;
  int idle_cores;    // Those that the launcher had on this node, and that no rank may use.
  bool were_unbound; // OpenMP's binding was undone, as it piled threads onto the same cores.
} mp_threads;

// Collective. A `wanted` below 1 means OMP_NUM_THREADS, or else the rank's share of its cores.
mp_threads mp_threads_start(int wanted, const mp_quotas *quotas);
