// A job's [run] table: its keys, and giving each rank its threads, its memory budget and its GPU.
#pragma once

#include "io/config/keys.h"
#include "kernels/backend/backend.h"

typedef enum { MP_BACKEND_AUTO, MP_BACKEND_CUDA, MP_BACKEND_CPU } mp_backend_choice;

enum { MP_IO_INDEPENDENT, MP_IO_COLLECTIVE };

typedef struct {
  int backend;     // An mp_backend_choice.
  int64_t threads; // Below 1 for the rank's share of its cores.
  double checkpoint_seconds;
  int io;
  mp_setting *io_hints;
} mp_run_options;

extern const mp_key mp_run_keys[];

void mp_run_options_check(const mp_run_options *options);

typedef struct {
  int threads, idle_cores;
  bool threads_were_unbound;
  char why_no_gpu[MP_REASON_BYTES]; // Empty unless one was sought and some rank has none.
} mp_resources;

// Collective. Applies the cgroup limits, starts the threads and selects the back end.
mp_resources mp_resources_acquire(const mp_run_options *options);

// Collective. Warns of a launch that wastes what it was given.
void mp_resources_advise(const mp_run_options *options, const mp_resources *resources);

// Picks this rank's GPU. `views` has, for each rank of the node, a hash of the GPUs that it sees.
// Ranks that see the same GPUs get them round-robin.
int mp_choose_gpu(MP_HOST const uint64_t *views, int node_rank, int gpus);
