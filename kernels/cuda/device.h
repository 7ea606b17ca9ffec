// What C code sees of the CUDA back end. A build without CUDA links absent.c instead.
#pragma once

#include "kernels/backend/backend.h"

MP_BEGIN_C

// These serve mp_backend_count_gpus, _use_gpu and _identify_gpu: see kernels/select_backend.h.
int mp_cuda_count_devices(const char **why_none);
const char *mp_cuda_open(int device, mp_backend_table *table);
uint64_t mp_cuda_identify(int device);

// Makes the opened GPU the thread's own again, and waits for all that was queued on it meanwhile.
void mp_cuda_resume(void);

MP_END_C
