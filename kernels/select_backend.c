#include "kernels/select_backend.h"

#include "kernels/cpu/cpu.h"
#include "kernels/cuda/device.h"

#include <dlfcn.h>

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

// Calls the driver if it is loaded already. CUDA's runtime would load it, and then open device 0
// just to say which device is current. Each function that is used takes one pointer.
static void call_driver(const char *name, void *argument) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!driver)
    return;
  int (*function)(void *) = (int (*)(void *))dlsym(driver, name);
  if (function)
    function(argument);
  dlclose(driver);
}

mp_gpu_binding mp_backend_bind(void) {
  mp_gpu_binding earlier = {0};
  call_driver("cuCtxGetCurrent", (void *)&earlier.context);
  if (earlier.context)
    call_driver("cuCtxGetDevice", &earlier.device);
  if (mp_backend()->name && !mp_backend()->is_host)
    mp_cuda_resume();
  return earlier;
}

void mp_backend_unbind(mp_gpu_binding earlier) {
  call_driver("cuCtxSetCurrent", earlier.context);
}
