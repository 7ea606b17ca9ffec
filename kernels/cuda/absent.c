// The CUDA back end of a build that found no nvcc: it has no devices.
#include "kernels/cuda/device.h"

static const char reason[] = "this meshpipe was built without CUDA";

int mp_cuda_count_devices(const char **why_none) {
  *why_none = reason;
  return 0;
}

const char *mp_cuda_open(int device, mp_backend_table *table) {
  (void)device, (void)table;
  return reason;
}

uint64_t mp_cuda_identify(int device) {
  return (uint64_t)device;
}

void mp_cuda_resume(void) {}
