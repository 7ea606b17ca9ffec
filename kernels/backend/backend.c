#include "kernels/backend/backend.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/device.h"

mp_backend_table mp_backend;
bool mp_backend_is_checking;

static void adopt(mp_backend_table table, bool checking) {
  if (checking) {
    table.gather = NULL;
    table.map_rows = NULL;
    table.rewrite_corners = NULL;
    table.sweep = NULL;
    table.make_patches = NULL;
  }
  mp_backend = table;
  mp_backend_is_checking = checking;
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

const char *mp_backend_device_name(void) {
  return mp_backend.is_host ? "CPU" : mp_cuda_device_name();
}

void mp_backend_wait(void) {
  if (!mp_backend.is_host && !mp_failed())
    mp_backend.wait();
}

void mp_backend_begin_range(const char *name) {
  if (mp_backend.begin_range)
    mp_backend.begin_range(name);
}

void mp_backend_end_range(void) {
  if (mp_backend.end_range)
    mp_backend.end_range();
}

uint64_t mp_backend_identify_gpu(int device) {
  return mp_cuda_identify(device);
}
