// The sweep of bodies/sweep.h with a vertex's x, y and z in one vector register, and four
// vertices in flight. No sum is reordered, so the bits are the plain body's.
#include "kernels/cpu/cpu.h"

#include "kernels/bodies/sweep.h"

enum { IN_FLIGHT = 4, PARALLEL_SLICES = 64 };

// The fourth lane holds the next vertex's x. It is computed and never stored.
typedef double point __attribute__((vector_size(32), aligned(8), may_alias));
typedef mp_lid lanes __attribute__((vector_size(16), aligned(4), may_alias));

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define POINT_AT(values, vert) (*(const point *)((values) + 3 * (int64_t)(vert)))

ALWAYS_INLINE void finish_vertex(const mp_sweep_args *a, int64_t vert, const point *own,
                                 const point *sum, int degree) {
  double *to = a->to + 3 * vert;
  point value = a->own_weight * *own;
  if (degree > 0)
    value += a->step_weight / degree * *sum;
  if (a->drive)
    value += a->drive_weight * POINT_AT(a->drive, vert) - (point){to[0], to[1], to[2], 0};
  to[0] = value[0];
  to[1] = value[1];
  to[2] = value[2];
}

ALWAYS_INLINE void sweep_group(const mp_sweep_args *a, mp_lid first, const mp_lid *column,
                               const mp_lid *end) {
  const lanes self = first + (lanes){0, 1, 2, 3};
  lanes degrees = {0};
  point own[IN_FLIGHT], sum[IN_FLIGHT];
#pragma GCC unroll 4
  for (int lane = 0; lane < IN_FLIGHT; lane++) {
    own[lane] = POINT_AT(a->from, first + lane);
    sum[lane] = (point){0};
  }
  for (; column < end; column += MP_SLICE) {
    degrees -= *(const lanes *)column != self; // True is -1.
#pragma GCC unroll 4
    for (int lane = 0; lane < IN_FLIGHT; lane++)
      sum[lane] += POINT_AT(a->from, column[lane]) - own[lane];
  }
#pragma GCC unroll 4
  for (int lane = 0; lane < IN_FLIGHT; lane++)
    finish_vertex(a, first + lane, &own[lane], &sum[lane], degrees[lane]);
}

ALWAYS_INLINE void sweep_span(mp_sweep_args a, mp_span span) {
  for (int64_t at = span.begin; at < span.end; at++) {
    const mp_lid slice = a.slices ? a.slices[at] : (mp_lid)at;
    if ((int64_t)(slice + 1) * MP_SLICE > a.graph.verts) {
      for (int lane = 0; lane < MP_SLICE; lane++)
        mp_sweep_body(&a, at * MP_SLICE + lane);
      continue;
    }
    const mp_lid *begin = a.graph.neighbours + a.graph.slice_starts[slice];
    const mp_lid *end = a.graph.neighbours + a.graph.slice_starts[slice + 1];
    for (int lane = 0; lane < MP_SLICE; lane += IN_FLIGHT)
      sweep_group(&a, slice * MP_SLICE + lane, begin + lane, end);
  }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void sweep_span_avx2(const mp_sweep_args *args,
                                                            mp_span span) {
  sweep_span(*args, span);
}
#endif

static void sweep_span_with_best_vectors(const mp_sweep_args *args, mp_span span) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    sweep_span_avx2(args, span);
    return;
  }
#endif
  sweep_span(*args, span);
}

void mp_cpu_sweep(mp_lid slices, const mp_sweep_args *args) {
#pragma omp parallel if (slices > PARALLEL_SLICES)
  sweep_span_with_best_vectors(args, mp_cpu_thread_span(slices));
}
