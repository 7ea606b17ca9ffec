// Giving each rank its threads and its GPU.
#pragma once

#include "io/keys.h"

typedef enum { MP_BACKEND_AUTO, MP_BACKEND_CUDA, MP_BACKEND_CPU } mp_backend_choice;

typedef struct {
  int backend;     // An mp_backend_choice.
  int64_t threads; // Below 1 for the rank's share of its cores.
} mp_run_options;

extern const mp_key mp_run_keys[];

typedef struct {
  int threads;
  const char *why_no_gpu; // If one was sought and this rank has none.
} mp_resources;

// Collective. Selects the back end.
mp_resources mp_resources_acquire(const mp_run_options *options);

// The most bytes that this rank's arrays could take: its share of the node's or the GPU's memory.
double mp_memory_for_a_rank(void);
