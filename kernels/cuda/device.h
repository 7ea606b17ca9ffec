// What C code sees of the CUDA back end. A build without CUDA links absent.c instead.
#pragma once

#include "kernels/backend/backend.h"

MP_BEGIN_C

int mp_cuda_count_devices(const char **why_none);
const char *mp_cuda_open(int device, mp_backend_table *table);
uint64_t mp_cuda_identify(int device);

MP_END_C
