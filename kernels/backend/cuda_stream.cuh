// The queue of the GPU, and launching kernels into it.
#pragma once

#include "kernels/backend/backend.h"

#include <cuda_runtime.h>

constexpr int MP_BLOCK = 256;

struct mp_cuda_state {
  cudaStream_t stream; // All work is queued here.
  cudaMemPool_t pool;  // Not the default one, which belongs to the program.
  int device;
  cudaEvent_t events[MP_EVENTS];
  int64_t *row_total; // Pinned, so that a kernel can write it. Allocated at its first use.
  cudaDeviceProp properties;
  char reason[MP_REASON_BYTES];
};

inline void mp_cuda_release(void *part) {
  const auto *state = static_cast<mp_cuda_state *>(part);
  cudaFreeHost(state->row_total);
  for (cudaEvent_t event : state->events)
    if (event)
      cudaEventDestroy(event);
  if (state->stream)
    cudaStreamDestroy(state->stream);
  if (state->pool)
    cudaMemPoolDestroy(state->pool);
}

MP_DEFINE_PART(mp_cuda_state, mp_cuda, MP_PART_CUDA, mp_cuda_release)

// Records a failed call. Returns whether it succeeded.
inline bool mp_cuda_check(cudaError_t result, const char *what) {
  if (result == cudaSuccess)
    return true;
  cudaGetLastError(); // Or the next call's first launch would be blamed for it.
  return mp_fail(MP_RUN_FAILED, "the GPU failed in %s: %s; run.backend = \"cpu\" runs without it",
                 what, cudaGetErrorString(result));
}

inline unsigned mp_cuda_blocks(int64_t count, int per_block = MP_BLOCK) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

template <typename... Parameters, typename... Arguments>
void mp_cuda_launch(const char *name, void (*kernel)(Parameters...), unsigned blocks, int threads,
                    const Arguments &...arguments) {
  kernel<<<blocks, static_cast<unsigned>(threads), 0, mp_cuda()->stream>>>(arguments...);
  mp_cuda_check(cudaGetLastError(), name);
}
