// Choosing the current context's back end. No array may be live when it changes.
#pragma once

#include "kernels/backend/backend.h"

MP_BEGIN_C

// Counts the GPUs, without opening them. With none, `why_none` is set to a static string.
int mp_backend_count_gpus(const char **why_none);

// A number that tells this GPU from all others, whatever devices a process can see.
uint64_t mp_backend_identify_gpu(int device);

// Set the number of threads first.
void mp_backend_use_cpu(bool checking);

// Returns NULL; or, if that GPU cannot run this build, the reason. The back end then stays as it
// was.
const char *mp_backend_use_gpu(int device, bool checking);

// What the program had current on this thread before a call.
typedef struct {
  void *context; // CUDA's; NULL if it had none.
  int device;    // That context's.
} mp_gpu_binding;

// Makes the back end's GPU current, if it has one, and returns what was.
mp_gpu_binding mp_backend_bind(void);
void mp_backend_unbind(mp_gpu_binding earlier);

MP_END_C
