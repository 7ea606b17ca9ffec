// A least-significant-digit radix sort. C has no stable or parallel sort to call.
#include "kernels/cpu/cpu.h"

#include "kernels/base/host.h"

// With more buckets than this, the places being written no longer stay in the cache.
enum { MAX_DIGIT_BITS = 11, MAX_BUCKETS = 1 << MAX_DIGIT_BITS, PARALLEL_COUNT = 1 << 15 };

typedef struct {
  mp_lid next[MAX_BUCKETS];
} histogram;

// Turns counts into first places: by bucket, then by thread, which keeps the sort stable.
static void place_buckets(histogram *histograms, int threads) {
  mp_lid place = 0;
  for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
    for (int thread = 0; thread < threads; thread++) {
      const mp_lid count = histograms[thread].next[bucket];
      histograms[thread].next[bucket] = place;
      place += count;
    }
}

static void sort_by_digit(const uint64_t *keys, const mp_lid *values, mp_lid count, int shift,
                          int bits, uint64_t *sorted_keys, mp_lid *sorted_values) {
  MP_HOST_SCRATCH histogram *histograms = MP_HOST_NEW(histogram, omp_get_max_threads());
  const uint64_t mask = ((uint64_t)1 << bits) - 1;
#pragma omp parallel if (count > PARALLEL_COUNT)
  {
    const mp_span span = mp_cpu_thread_span(count);
    mp_lid *next = histograms[omp_get_thread_num()].next;
    for (int64_t i = span.begin; i < span.end; i++)
      next[keys[i] >> shift & mask]++;
#pragma omp barrier
#pragma omp single
    place_buckets(histograms, omp_get_num_threads());
    for (int64_t i = span.begin; i < span.end; i++) {
      const mp_lid place = next[keys[i] >> shift & mask]++;
      sorted_keys[place] = keys[i];
      sorted_values[place] = values[i];
    }
  }
}

int mp_cpu_sort_pairs(uint64_t *const keys[2], mp_lid *const values[2], mp_lid count,
                      int key_bits) {
  const int passes = (key_bits + MAX_DIGIT_BITS - 1) / MAX_DIGIT_BITS;
  for (int pass = 0; pass < passes; pass++) {
    const int from = pass % 2, shift = key_bits * pass / passes;
    sort_by_digit(keys[from], values[from], count, shift, key_bits * (pass + 1) / passes - shift,
                  keys[!from], values[!from]);
  }
  return passes % 2;
}
