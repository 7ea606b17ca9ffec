#include "kernels/cpu/cpu.h"

#include "kernels/base/host.h"

enum { PARALLEL_COUNT = 1 << 15 };

// Each thread sums its span, then scans it from the sum of the earlier spans. One output is NULL.
static void scan(const int32_t *values, mp_lid count, mp_off *offsets, mp_lid *rows) {
  MP_HOST_SCRATCH int64_t *thread_sums = MP_HOST_NEW(int64_t, omp_get_max_threads());
#pragma omp parallel if (count > PARALLEL_COUNT)
  {
    const mp_span span = mp_cpu_thread_span(count);
    const int thread = omp_get_thread_num();
    if (thread + 1 < omp_get_num_threads()) {
      int64_t own = 0;
      for (int64_t i = span.begin; i < span.end; i++)
        own += values[i];
      thread_sums[thread] = own;
    }
#pragma omp barrier
    int64_t sum = 0;
    for (int earlier = 0; earlier < thread; earlier++)
      sum += thread_sums[earlier];
    if (offsets)
      for (int64_t i = span.begin; i < span.end; i++)
        offsets[i + 1] = sum += values[i];
    else
      for (int64_t i = span.begin; i < span.end; i++) {
        sum += values[i];
        rows[i + 1] = (mp_lid)MP_MIN(sum, INT32_MAX);
      }
  }
}

void mp_cpu_scan_offsets(const int32_t *values, mp_lid count, mp_off *sums) {
  sums[0] = 0;
  scan(values, count, sums, NULL);
}

void mp_cpu_scan_rows(const int32_t *values, mp_lid count, mp_lid *sums) {
  sums[0] = 0;
  scan(values, count, NULL, sums);
}
