// Global indices as files and messages hold them: in 4 bytes where they fit.
#pragma once

#include "kernels/base/base.h"

typedef struct {
  void *values;
  bool are_wide; // They take 8 bytes.
} mp_stored_indices;

static inline size_t mp_index_bytes(mp_stored_indices indices) {
  return indices.are_wide ? sizeof(int64_t) : sizeof(int32_t);
}

MP_INLINE int64_t mp_stored_index(mp_stored_indices indices, int64_t at) {
  return indices.are_wide ? ((const int64_t *)indices.values)[at]
                          : ((const int32_t *)indices.values)[at];
}

MP_INLINE void mp_store_index(mp_stored_indices indices, int64_t at, int64_t value) {
  if (indices.are_wide)
    ((int64_t *)indices.values)[at] = value;
  else
    ((int32_t *)indices.values)[at] = (int32_t)value;
}
