#include "kernels/select_backend.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/device.h"

static void adopt(mp_backend_table table, bool checking) {
  if (checking) {
    table.gather = NULL;
    table.map_rows = NULL;
    table.rewrite_corners = NULL;
    table.sweep = NULL;
    table.make_patches = NULL;
  }
  table.is_checking = checking;
  *mp_backend() = table;
}

int mp_backend_count_gpus(const char **why_none) {
  return mp_cuda_count_devices(why_none);
}

void mp_backend_use_cpu(bool checking) {
  adopt(mp_cpu_table(), checking);
}

const char *mp_backend_use_gpu(int device, bool checking) {
  mp_backend_table table;
  const char *why_not = mp_cuda_open(device, &table);
  if (!why_not)
    adopt(table, checking);
  return why_not;
}

uint64_t mp_backend_identify_gpu(int device) {
  return mp_cuda_identify(device);
}
