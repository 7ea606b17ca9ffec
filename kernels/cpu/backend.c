#include "kernels/cpu/cpu.h"

#include "kernels/cpu/patch.h"

enum { PARALLEL_BYTES = 1 << 20 };

static void fill(void *memory, int byte, size_t bytes) {
#pragma omp parallel if (bytes > PARALLEL_BYTES)
  {
    const mp_span span = mp_cpu_thread_span((int64_t)bytes);
    memset((char *)memory + span.begin, byte, (size_t)(span.end - span.begin));
  }
}

static void copy(void *to, const void *from, size_t bytes) {
#pragma omp parallel if (bytes > PARALLEL_BYTES)
  {
    const mp_span span = mp_cpu_thread_span((int64_t)bytes);
    memcpy((char *)to + span.begin, (const char *)from + span.begin,
           (size_t)(span.end - span.begin));
  }
}

mp_backend_table mp_cpu_table(void) {
  mp_current->threads = omp_get_max_threads();
  return (mp_backend_table){
      .name = "cpu",
      .device_name = "CPU",
      .is_host = true,
      .alloc = mp_cpu_alloc,
      .release = mp_cpu_release,
      .trim = mp_cpu_trim,
      .fill = fill,
      .copy = copy,
      .scan_offsets = mp_cpu_scan_offsets,
      .scan_rows = mp_cpu_scan_rows,
      .sort_pairs = mp_cpu_sort_pairs,
      .gather = mp_cpu_gather,
      .sweep = mp_cpu_sweep,
      .make_patches = mp_cpu_make_patches,
      .sweep_patches = mp_cpu_sweep_patches,
      .patch_rings = MP_CPU_RINGS,
      .patches_take_source_term = true,
  };
}
