// Index types and small helpers, in the subset of C that CUDA shares.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define MP_INLINE static __device__ __forceinline__
#define MP_OUT_OF_LINE [[maybe_unused]] static __device__ __noinline__
#define MP_TABLE static __device__ const
#define MP_UNROLLED _Pragma("unroll")
#else
#define MP_INLINE static inline
#define MP_OUT_OF_LINE                                                                             \
  static __attribute__((noinline, unused)) // For what is long, and seldom runs.
#define MP_TABLE static const
#define MP_UNROLLED _Pragma("GCC unroll 4") // So that short arrays stay in registers.
#endif

#ifdef __cplusplus
#define MP_BEGIN_C extern "C" {
#define MP_END_C }
#else
#define MP_BEGIN_C
#define MP_END_C
#endif

// A function borrows its arguments, except one marked MP_TAKES, which it frees or keeps. A result
// belongs to the caller, unless it is a pointer to const.
#define MP_TAKES

// In kernels/ and pipeline/, an array is on the back end unless it is marked MP_HOST. Texts, single
// structs and single results are always on the host, as is everything in io/.
#define MP_HOST

#define MP_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define MP_SWAP(a, b)                                                                              \
  do {                                                                                             \
    __typeof__(a) swapped = (a);                                                                   \
    (a) = (b);                                                                                     \
    (b) = swapped;                                                                                 \
  } while (false)

typedef int32_t mp_lid; // A row on this rank.
typedef int64_t mp_gid; // A row's id, or its index among all ranks' rows (mesh.h).
typedef int64_t mp_off; // A place in an array of corners or neighbours.

// An option that is a number or names a field. The other is NaN or NULL.
typedef struct {
  double real;
  const char *text;
} mp_real_or_text;

// SplitMix64: a bijection in which every input bit affects every output bit.
MP_INLINE uint64_t mp_hash(uint64_t x) {
  x += 0x9e3779b97f4a7c15U;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31);
}

MP_INLINE uint64_t mp_hash_pair(uint64_t first, uint64_t second) {
  return mp_hash(mp_hash(first) + second);
}

MP_INLINE uint64_t mp_bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

MP_INLINE double mp_real_of(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// Rounds to float. The volatile stops GCC 12 from dropping the rounding when it vectorises two.
MP_INLINE double mp_nearest_float(double value) {
#ifdef __CUDACC__
  const float rounded = (float)value;
#else
  const volatile float rounded = (float)value;
#endif
  return rounded;
}

#define MP_SIGN_BIT ((uint64_t)1 << 63)

// Maps reals to integers of the same order, so that integer reductions find their extremes.
MP_INLINE uint64_t mp_ordered_bits_of(double value) {
  const uint64_t bits = mp_bits_of(value);
  return bits ^ (-(bits >> 63) | MP_SIGN_BIT);
}

MP_INLINE double mp_real_of_ordered(uint64_t bits) {
  return mp_real_of(bits >> 63 ? bits & ~MP_SIGN_BIT : ~bits);
}

// The number of bits that hold every value below `limit`.
MP_INLINE int mp_bits_below(int64_t limit) {
  int bits = 1;
  while (bits < 63 && ((int64_t)1 << bits) < limit)
    bits++;
  return bits;
}

// The first place in the ascending `values` that holds more than `value`.
MP_INLINE int64_t mp_upper_bound(const int64_t *values, int64_t count, int64_t value) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = low + (count - low) / 2;
    if (values[middle] <= value)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

// Integer reductions only: their results do not depend on order.
typedef enum { MP_OP_SUM, MP_OP_MIN, MP_OP_MAX, MP_OP_OR, MP_OP_XOR } mp_op;

#define MP_NOTHING UINT64_MAX // The MP_OP_MIN of no values.
#define MP_IDENTITY(op) ((op) == MP_OP_MIN ? MP_NOTHING : 0)

MP_INLINE uint64_t mp_combine(mp_op op, uint64_t a, uint64_t b) {
  switch (op) {
  case MP_OP_SUM:
    return a + b;
  case MP_OP_MIN:
    return MP_MIN(a, b);
  case MP_OP_MAX:
    return MP_MAX(a, b);
  case MP_OP_OR:
    return a | b;
  default:
    return a ^ b;
  }
}
