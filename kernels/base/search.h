// Finding the run of rows that holds a row, in a list of structs that each say where one starts.
#pragma once

#include "kernels/base/base.h"

static inline int mp_find_run(const int64_t *first_start, size_t stride, int count, int64_t row) {
  int low = 0, high = count - 1;
  while (low < high) {
    const int middle = high - (high - low) / 2;
    if (*(const int64_t *)((const char *)first_start + (size_t)middle * stride) <= row)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

// The last of `runs` whose member `start` is at most `row`. The starts must ascend.
#define MP_FIND_RUN(runs, count, start, row)                                                       \
  (&(runs)[mp_find_run(&(runs)->start, sizeof *(runs), count, row)])
