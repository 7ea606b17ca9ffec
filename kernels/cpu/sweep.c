// The sweep of sweep_kernels.h with a vertex's x, y and z in one vector register, and four vertices
// in flight. No sum is reordered, so the bits are the plain kernel's.
#include "kernels/cpu/cpu.h"

#include "kernels/cpu/vectors.h"
#include "kernels/smooth/sweep_kernels.h"

enum { IN_FLIGHT = 4, PARALLEL_SLICES = 64 };

typedef mp_lid lanes __attribute__((vector_size(16), aligned(4), may_alias));

// clang-format off
#define DEFINE_SWEEP_GROUP(name, vector, real)                                                     \
  MP_ALWAYS_INLINE void name(const mp_sweep_args *a, mp_lid first, const mp_lid *column,           \
                             const mp_lid *end) {                                                  \
    const lanes self = first + (lanes){0, 1, 2, 3};                                                \
    lanes degrees = {0};                                                                           \
    vector own[IN_FLIGHT], sum[IN_FLIGHT];                                                         \
    EACH_LANE {                                                                                    \
      own[lane] = MP_LOAD_LANES(vector, a->from, first + lane);                                    \
      sum[lane] = (vector){0};                                                                     \
    }                                                                                              \
    for (; column < end; column += MP_SLICE) {                                                     \
      degrees -= *(const lanes *)column != self; /* True is -1. */                                 \
      EACH_LANE sum[lane] += MP_LOAD_LANES(vector, a->from, column[lane]) - own[lane];             \
    }                                                                                              \
    EACH_LANE {                                                                                    \
      double *to = a->to + 3 * (int64_t)(first + lane);                                            \
      vector value = (real)a->weights.own * own[lane];                                             \
      if (degrees[lane] > 0)                                                                       \
        value += (real)(a->weights.step / degrees[lane]) * sum[lane];                              \
      if (a->source_term)                                                                          \
        value += (real)a->weights.source_term *                                                    \
                     MP_LOAD_LANES(vector, a->source_term, first + lane) -                         \
                 (vector){(real)to[0], (real)to[1], (real)to[2], 0};                               \
      to[0] = value[0];                                                                            \
      to[1] = value[1];                                                                            \
      to[2] = value[2];                                                                            \
    }                                                                                              \
  }
#define EACH_LANE _Pragma("GCC unroll 4") for (int lane = 0; lane < IN_FLIGHT; lane++)
// clang-format on

DEFINE_SWEEP_GROUP(sweep_group, mp_lanes, double)
DEFINE_SWEEP_GROUP(sweep_group_single, mp_single_lanes, float)

MP_ALWAYS_INLINE void sweep_span(mp_sweep_args a, mp_span span) {
  for (int64_t at = span.begin; at < span.end; at++) {
    const mp_lid slice = a.slices ? a.slices[at] : (mp_lid)at;
    if ((int64_t)(slice + 1) * MP_SLICE > a.graph.verts) {
      for (int lane = 0; lane < MP_SLICE; lane++)
        if (a.is_single)
          mp_sweep_single_body(&a, at * MP_SLICE + lane);
        else
          mp_sweep_body(&a, at * MP_SLICE + lane);
      continue;
    }
    const mp_lid *begin = a.graph.neighbours + a.graph.slice_starts[slice];
    const mp_lid *end = a.graph.neighbours + a.graph.slice_starts[slice + 1];
    for (int lane = 0; lane < MP_SLICE; lane += IN_FLIGHT)
      if (a.is_single)
        sweep_group_single(&a, slice * MP_SLICE + lane, begin + lane, end);
      else
        sweep_group(&a, slice * MP_SLICE + lane, begin + lane, end);
  }
}

MP_FOR_AVX2 static void sweep_span_avx2(const mp_sweep_args *args, mp_span span) {
  sweep_span(*args, span);
}

void mp_cpu_sweep(mp_lid slices, const mp_sweep_args *args) {
#pragma omp parallel if (slices > PARALLEL_SLICES)
  if (MP_HAS_AVX2)
    sweep_span_avx2(args, mp_cpu_thread_span(slices));
  else
    sweep_span(*args, mp_cpu_thread_span(slices));
}
