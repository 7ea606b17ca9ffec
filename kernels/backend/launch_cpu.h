// The C side of launch.h: an OpenMP loop, or a call to the CUDA kernel.
#pragma once

#include "kernels/backend/backend.h"

// Below this many indices, waking threads costs more than it saves.
enum { MP_PARALLEL_GRAIN = 2048 };

#ifdef MP_WITH_CUDA
#define MP_CALL_CUDA(call) call
#else
#define MP_CALL_CUDA(call) __builtin_unreachable()
#endif

// Inlines all that a body calls, as on the GPU, so that results it does not use are not computed.
#define MP_BODY static inline __attribute__((flatten))

// clang-format off
#define MP_KERNEL(name, index)                                                                     \
  MP_BODY void name##_body(const name##_args *a, int64_t index);                                   \
  void name##_cuda(int64_t count, const name##_args *args);                                        \
  static inline void name(int64_t count, name##_args args) {                                       \
    if (count <= 0 || mp_failed())                                                                 \
      return;                                                                                      \
    if (!mp_backend()->is_host) {                                                                     \
      MP_CALL_CUDA(name##_cuda(count, &args));                                                     \
    } else if (mp_backend()->is_checking) {                                                           \
      for (int64_t i = count - 1; i >= 0; i--)                                                     \
        name##_body(&args, i);                                                                     \
    } else {                                                                                       \
      _Pragma("omp parallel for firstprivate(args) if (count > MP_PARALLEL_GRAIN)")                \
      for (int64_t i = 0; i < count; i++)                                                          \
        name##_body(&args, i);                                                                     \
    }                                                                                              \
  }                                                                                                \
  MP_INLINE void name##_body(const name##_args *a, int64_t index)

#define MP_LARGE_KERNEL MP_KERNEL

#define MP_REDUCER(name, op, index)                                                                \
  MP_BODY uint64_t name##_body(const name##_args *a, int64_t index);                               \
  uint64_t name##_cuda(int64_t count, const name##_args *args);                                    \
  static inline uint64_t name(int64_t count, name##_args args) {                                   \
    uint64_t result = MP_IDENTITY(op);                                                             \
    if (count <= 0 || mp_failed())                                                                 \
      return result;                                                                               \
    if (!mp_backend()->is_host)                                                                       \
      MP_CALL_CUDA(return name##_cuda(count, &args));                                              \
    _Pragma("omp parallel firstprivate(args) if (count > MP_PARALLEL_GRAIN)")                      \
    {                                                                                              \
      uint64_t part = MP_IDENTITY(op);                                                             \
      _Pragma("omp for nowait")                                                                    \
      for (int64_t i = 0; i < count; i++)                                                          \
        part = mp_combine(op, part, name##_body(&args, i));                                        \
      _Pragma("omp critical")                                                                      \
      result = mp_combine(op, result, part);                                                       \
    }                                                                                              \
    return result;                                                                                 \
  }                                                                                                \
  MP_INLINE uint64_t name##_body(const name##_args *a, int64_t index)
// clang-format on

// Returns the old value.
MP_INLINE int32_t mp_atomic_add(int32_t *slot, int32_t value) {
  if (mp_current->threads == 1)
    return (*slot += value) - value;
  return __atomic_fetch_add(slot, value, __ATOMIC_RELAXED);
}

// Compare-and-swap. Returns the old value.
MP_INLINE int32_t mp_atomic_swap_if(int32_t *slot, int32_t expected, int32_t value) {
  const int32_t seen = __atomic_load_n(slot, __ATOMIC_RELAXED);
  if (seen != expected)
    return seen;
  __atomic_compare_exchange_n(slot, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

MP_INLINE void mp_atomic_min(int32_t *slot, int32_t value) {
  int32_t seen = __atomic_load_n(slot, __ATOMIC_RELAXED);
  while (value < seen &&
         !__atomic_compare_exchange_n(slot, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    ;
}

MP_INLINE void mp_atomic_xor(uint64_t *slot, uint64_t value) {
  __atomic_fetch_xor(slot, value, __ATOMIC_RELAXED);
}

MP_INLINE void mp_atomic_or(uint64_t *slot, uint64_t value) {
  if (value & ~__atomic_load_n(slot, __ATOMIC_RELAXED))
    __atomic_fetch_or(slot, value, __ATOMIC_RELAXED);
}

MP_INLINE void mp_atomic_store(int32_t *slot, int32_t value) {
  __atomic_store_n(slot, value, __ATOMIC_RELAXED);
}

MP_INLINE void mp_atomic_raise(int32_t *flag) {
  mp_atomic_store(flag, 1);
}

MP_INLINE void mp_atomic_clear(int64_t *slot) {
  __atomic_store_n(slot, 0, __ATOMIC_RELAXED);
}

MP_INLINE int32_t mp_atomic_load(const int32_t *slot) {
  return __atomic_load_n(slot, __ATOMIC_RELAXED);
}

MP_INLINE void mp_atomic_add_wide(int64_t *slot, int64_t value) {
  __atomic_fetch_add(slot, value, __ATOMIC_RELAXED);
}

MP_INLINE void mp_atomic_lower(int64_t *slot, int64_t value) {
  int64_t seen = __atomic_load_n(slot, __ATOMIC_RELAXED);
  while (value < seen &&
         !__atomic_compare_exchange_n(slot, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    ;
}
