// The CUDA side of launch.h. One generated file defines MP_CUDA_LAUNCHERS and so holds the
// kernels; other CUDA files get only the bodies.
#pragma once

#include "kernels/backend/cuda_stream.cuh"
#include "kernels/backend/memory.h"

#ifdef MP_CUDA_LAUNCHERS

template <mp_op op> MP_INLINE void mp_combine_into(uint64_t part, uint64_t *result) {
  for (int distance = 16; distance > 0; distance /= 2)
    part = mp_combine(op, part, __shfl_down_sync(~0U, part, distance));
  if (threadIdx.x % 32 != 0 || part == MP_IDENTITY(op))
    return;
  auto *slot = reinterpret_cast<unsigned long long *>(result);
  if (op == MP_OP_SUM)
    atomicAdd(slot, part);
  else if (op == MP_OP_MIN)
    atomicMin(slot, part);
  else if (op == MP_OP_MAX)
    atomicMax(slot, part);
  else if (op == MP_OP_OR)
    atomicOr(slot, part);
  else
    atomicXor(slot, part);
}

template <typename Args>
uint64_t mp_cuda_reduce(const char *name, void (*kernel)(int64_t, Args, uint64_t *),
                        uint64_t identity, int64_t count, const Args &args) {
  constexpr unsigned most_blocks = 2048; // Enough to fill a card, and few atomics.
  MP_SCRATCH uint64_t *slot = MP_NEW(uint64_t, 1);
  mp_fill(slot, static_cast<int>(identity & 0xff), sizeof *slot);
  if (!mp_failed())
    mp_cuda_launch(name, kernel, MP_MIN(mp_cuda_blocks(count), most_blocks), MP_BLOCK, count, args,
                   slot);
  uint64_t result;
  mp_download(&result, slot, sizeof result);
  return mp_failed() ? identity : result;
}

#define MP_KERNEL(name, index) MP_BOUNDED_KERNEL(name, index, )
#define MP_LARGE_KERNEL(name, index) MP_BOUNDED_KERNEL(name, index, __launch_bounds__(MP_BLOCK, 2))

#define MP_BOUNDED_KERNEL(name, index, bounds)                                                     \
  MP_INLINE void name##_body(const name##_args *a, int64_t index);                                 \
  __global__ void bounds name##_kernel(int64_t count, name##_args args) {                          \
    const int64_t i = int64_t{blockIdx.x} * MP_BLOCK + threadIdx.x;                                \
    if (i < count)                                                                                 \
      name##_body(&args, i);                                                                       \
  }                                                                                                \
  extern "C" void name##_cuda(int64_t count, const name##_args *args) {                            \
    mp_cuda_launch(#name, name##_kernel, mp_cuda_blocks(count), MP_BLOCK, count, *args);           \
  }                                                                                                \
  MP_INLINE void name##_body(const name##_args *a, int64_t index)

#define MP_REDUCER(name, op, index)                                                                \
  MP_INLINE uint64_t name##_body(const name##_args *a, int64_t index);                             \
  __global__ void name##_kernel(int64_t count, name##_args args, uint64_t *result) {               \
    uint64_t part = MP_IDENTITY(op);                                                               \
    for (int64_t i = int64_t{blockIdx.x} * MP_BLOCK + threadIdx.x; i < count;                      \
         i += int64_t{gridDim.x} * MP_BLOCK)                                                       \
      part = mp_combine(op, part, name##_body(&args, i));                                          \
    mp_combine_into<op>(part, result);                                                             \
  }                                                                                                \
  extern "C" uint64_t name##_cuda(int64_t count, const name##_args *args) {                        \
    return mp_cuda_reduce(#name, name##_kernel, MP_IDENTITY(op), count, *args);                    \
  }                                                                                                \
  MP_INLINE uint64_t name##_body(const name##_args *a, int64_t index)

#else

#define MP_LARGE_KERNEL MP_KERNEL
#define MP_KERNEL(name, index)                                                                     \
  [[maybe_unused]] MP_INLINE void name##_body(const name##_args *a, int64_t index)
#define MP_REDUCER(name, op, index)                                                                \
  [[maybe_unused]] MP_INLINE uint64_t name##_body(const name##_args *a, int64_t index)

#endif

MP_INLINE int32_t mp_atomic_add(int32_t *slot, int32_t value) {
  return atomicAdd(slot, value);
}

MP_INLINE int32_t mp_atomic_swap_if(int32_t *slot, int32_t expected, int32_t value) {
  return atomicCAS(slot, expected, value);
}

MP_INLINE void mp_atomic_min(int32_t *slot, int32_t value) {
  atomicMin(slot, value);
}

MP_INLINE void mp_atomic_xor(uint64_t *slot, uint64_t value) {
  atomicXor(reinterpret_cast<unsigned long long *>(slot), value);
}

MP_INLINE void mp_atomic_or(uint64_t *slot, uint64_t value) {
  atomicOr(reinterpret_cast<unsigned long long *>(slot), value);
}

MP_INLINE void mp_atomic_store(int32_t *slot, int32_t value) {
  *static_cast<volatile int32_t *>(slot) = value;
}

MP_INLINE void mp_atomic_raise(int32_t *flag) {
  mp_atomic_store(flag, 1);
}

MP_INLINE void mp_atomic_clear(int64_t *slot) {
  *static_cast<volatile int64_t *>(slot) = 0;
}

MP_INLINE int32_t mp_atomic_load(const int32_t *slot) {
  return *static_cast<const volatile int32_t *>(slot);
}

MP_INLINE void mp_atomic_add_wide(int64_t *slot, int64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long *>(slot), static_cast<unsigned long long>(value));
}

MP_INLINE void mp_atomic_lower(int64_t *slot, int64_t value) {
  if (value < *static_cast<volatile int64_t *>(slot))
    atomicMin(reinterpret_cast<long long *>(slot), value);
}
