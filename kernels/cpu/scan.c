#include "kernels/cpu/cpu.h"

#include "kernels/base/host.h"

#include <omp.h>

enum { PARALLEL_COUNT = 1 << 15 };

// Every thread of a team calls this. It returns the sum of the values before the thread's span.
static int64_t sum_before(const int32_t *values, mp_span span, int64_t *thread_sums) {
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
  return sum;
}

void mp_cpu_scan_offsets(const int32_t *values, mp_lid count, mp_off *sums) {
  MP_HOST_SCRATCH int64_t *thread_sums = MP_HOST_NEW(int64_t, omp_get_max_threads());
  sums[0] = 0;
#pragma omp parallel if (count > PARALLEL_COUNT)
  {
    const mp_span span = mp_cpu_thread_span(count);
    int64_t sum = sum_before(values, span, thread_sums);
    for (int64_t i = span.begin; i < span.end; i++)
      sums[i + 1] = sum += values[i];
  }
}

void mp_cpu_scan_rows(const int32_t *values, mp_lid count, mp_lid *sums) {
  MP_HOST_SCRATCH int64_t *thread_sums = MP_HOST_NEW(int64_t, omp_get_max_threads());
  sums[0] = 0;
#pragma omp parallel if (count > PARALLEL_COUNT)
  {
    const mp_span span = mp_cpu_thread_span(count);
    int64_t sum = sum_before(values, span, thread_sums);
    for (int64_t i = span.begin; i < span.end; i++) {
      sum += values[i];
      sums[i + 1] = (mp_lid)MP_MIN(sum, INT32_MAX);
    }
  }
}
