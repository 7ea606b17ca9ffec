// A vertex's x, y and z in one vector register, and choosing the instructions at run time.
#pragma once

#include "kernels/base/base.h"

// The fourth lane holds the next vertex's x. It is computed and never stored.
typedef double mp_lanes __attribute__((vector_size(32), aligned(8), may_alias));
typedef float mp_single_lanes __attribute__((vector_size(16), may_alias));

#define MP_ALWAYS_INLINE static inline __attribute__((always_inline))
#define MP_LOAD_LANES(type, values, vert)                                                          \
  __builtin_convertvector(*(const mp_lanes *)((values) + 3 * (int64_t)(vert)), type)

// A vertex fills an AVX2 register, so wider ones have nothing to add.
#ifdef __x86_64__
#define MP_FOR_AVX2 __attribute__((target("avx2")))
#define MP_HAS_AVX2 __builtin_cpu_supports("avx2")
#else
#define MP_FOR_AVX2
#define MP_HAS_AVX2 false
#endif
