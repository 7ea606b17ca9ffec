// Sweeps over the patches of patch.h, each in its thread's cache.
#include "kernels/cpu/cpu.h"

#include "kernels/backend/memory.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/vectors.h"

enum { NEWER, OLDER, SOURCE_TERM, ARRAYS };
enum { PREFETCH_DISTANCE = 32 };

// The arrays are staggered, so that one place's rows do not compete for one set of the cache.
enum { LINE_BYTES = 64, ARRAY_BYTES = MP_PATCH_ROOM * sizeof(mp_lanes) + 21 * LINE_BYTES };
enum { SPACE_BYTES = 2 << 20 }; // A huge page, which the L2 cache holds without conflicts.
_Static_assert(ARRAYS *ARRAY_BYTES <= SPACE_BYTES, "a patch fits its thread's space");

// The helpers below are inlined with both flags constant, so that their branches vanish.
typedef struct {
  void *arrays[ARRAYS];
  bool is_single, has_source_term;
} workspace;

MP_ALWAYS_INLINE void copy_in(const workspace *w, int array, int place, const double *values,
                              mp_lid vert) {
  if (w->is_single)
    ((mp_single_lanes *)w->arrays[array])[place] = MP_LOAD_LANES(mp_single_lanes, values, vert);
  else
    ((mp_lanes *)w->arrays[array])[place] = MP_LOAD_LANES(mp_lanes, values, vert);
}

MP_ALWAYS_INLINE void copy_vertex_in(const workspace *w, const mp_patch_sweeps *a, int place,
                                     mp_lid vert) {
  copy_in(w, NEWER, place, a->from, vert);
  if (w->has_source_term) {
    copy_in(w, OLDER, place, a->from_older, vert);
    copy_in(w, SOURCE_TERM, place, a->source_term, vert);
  }
}

// The rings' rows are scattered, so the hardware does not prefetch them.
MP_ALWAYS_INLINE void prefetch(const workspace *w, const mp_patch_sweeps *a, int64_t vert) {
  __builtin_prefetch(a->from + 3 * vert + 1);
  if (w->has_source_term) {
    __builtin_prefetch(a->from_older + 3 * vert + 1);
    __builtin_prefetch(a->source_term + 3 * vert + 1);
  }
}

MP_ALWAYS_INLINE void copy_out(const workspace *w, int array, int place, double *row) {
  const mp_lanes value =
      w->is_single ? __builtin_convertvector(((mp_single_lanes *)w->arrays[array])[place], mp_lanes)
                   : ((mp_lanes *)w->arrays[array])[place];
  for (int axis = 0; axis < 3; axis++)
    row[axis] = value[axis];
}

// clang-format off
#define DEFINE_SWEEP_RUN(name, vector, real)                                                       \
  MP_ALWAYS_INLINE void name(const workspace *w, mp_sweep_weights weights, int begin, int end,     \
                             int degree, const uint16_t *row) {                                    \
    typedef real number;                                                                           \
    typedef vector lanes;                                                                          \
    const number *from = w->arrays[NEWER];                                                         \
    const lanes *source_term = w->arrays[SOURCE_TERM];                                             \
    lanes *to = w->arrays[OLDER];                                                                  \
    const number step = (number)(weights.step / MP_MAX(degree, 1));                                \
    for (int place = begin; place < end; place++, row += degree) {                                 \
      const lanes own = ((const lanes *)from)[place];                                              \
      lanes sum = {0}, value = (number)weights.own * own;                                          \
      _Pragma("GCC unroll 8")                                                                      \
      for (int k = 0; k < degree; k++)                                                             \
        sum += *(const lanes *)(from + row[k]) - own;                                              \
      if (degree > 0)                                                                              \
        value += step * sum;                                                                       \
      if (w->has_source_term)                                                                      \
        value += (number)weights.source_term * source_term[place] - to[place];                     \
      to[place] = value;                                                                           \
    }                                                                                              \
  }
// clang-format on

DEFINE_SWEEP_RUN(sweep_double_run, mp_lanes, double)
DEFINE_SWEEP_RUN(sweep_single_run, mp_single_lanes, float)

MP_ALWAYS_INLINE void sweep_run(const workspace *w, mp_sweep_weights weights, int begin, int end,
                                int degree, const uint16_t *row) {
  if (w->is_single)
    sweep_single_run(w, weights, begin, end, degree, row);
  else
    sweep_double_run(w, weights, begin, end, degree, row);
}

// The common degrees get loops of their own, which the compiler unrolls.
MP_ALWAYS_INLINE void sweep_once(const workspace *w, const mp_cpu_patch *patch, int runs,
                                 mp_sweep_weights weights) {
  const uint16_t *row = patch->neighbours;
  for (int run = 0, begin = 0; run < runs; run++) {
    const int degree = patch->runs[run].degree, end = begin + patch->runs[run].rows;
    if (degree == 6)
      sweep_run(w, weights, begin, end, 6, row);
    else if (degree == 5)
      sweep_run(w, weights, begin, end, 5, row);
    else if (degree == 7)
      sweep_run(w, weights, begin, end, 7, row);
    else if (degree == 4)
      sweep_run(w, weights, begin, end, 4, row);
    else if (degree == 8)
      sweep_run(w, weights, begin, end, 8, row);
    else
      sweep_run(w, weights, begin, end, degree, row);
    row += degree * (end - begin);
    begin = end;
  }
}

MP_ALWAYS_INLINE void sweep_patch_as(const mp_cpu_patch *patch, mp_patch_sweeps a, char *space,
                                     bool is_single, bool has_source_term) {
  workspace w = {{space, space + ARRAY_BYTES, space + 2 * ARRAY_BYTES}, is_single, has_source_term};
  const mp_lid first = patch->first, core = patch->ends[0];
  const uint16_t *core_to_place = patch->core_to_place;
  for (int at = 0; at < core; at++)
    copy_vertex_in(&w, &a, core_to_place[at], first + at);
  for (int at = 0, count = patch->ends[a.count] - core; at < count; at++) {
    prefetch(&w, &a, patch->ring_verts[MP_MIN(at + PREFETCH_DISTANCE, count - 1)]);
    copy_vertex_in(&w, &a, core + at, patch->ring_verts[at]);
  }
  for (int sweep = 0; sweep < a.count; sweep++) {
    sweep_once(&w, patch, patch->run_ends[a.count - 1 - sweep], a.weights[sweep]);
    MP_SWAP(w.arrays[NEWER], w.arrays[OLDER]);
  }
  for (int64_t at = 0; at < core; at++) {
    copy_out(&w, NEWER, core_to_place[at], a.to + 3 * (first + at));
    if (has_source_term)
      copy_out(&w, OLDER, core_to_place[at], a.to_older + 3 * (first + at));
  }
}

MP_ALWAYS_INLINE void sweep_patch(const mp_cpu_patch *patch, const mp_patch_sweeps *a, char *space,
                                  bool is_single) {
  if (is_single && a->source_term)
    sweep_patch_as(patch, *a, space, true, true);
  else if (is_single)
    sweep_patch_as(patch, *a, space, true, false);
  else if (a->source_term)
    sweep_patch_as(patch, *a, space, false, true);
  else
    sweep_patch_as(patch, *a, space, false, false);
}

MP_FOR_AVX2 static void sweep_patch_avx2(const mp_cpu_patch *patch, const mp_patch_sweeps *a,
                                         char *space, bool is_single) {
  sweep_patch(patch, a, space, is_single);
}

void mp_cpu_sweep_patches(const mp_patches *patches, const mp_patch_sweeps *sweeps) {
  const mp_cpu_patch *headers = patches->headers;
  MP_SCRATCH char *spaces = mp_alloc(omp_get_max_threads(), SPACE_BYTES);
  if (mp_failed())
    return;
#pragma omp parallel for schedule(dynamic, 4) if (patches->count > 1)
  for (mp_lid at = 0; at < patches->count; at++) {
    char *space = spaces + (size_t)omp_get_thread_num() * SPACE_BYTES;
    if (MP_HAS_AVX2)
      sweep_patch_avx2(&headers[at], sweeps, space, patches->is_single);
    else
      sweep_patch(&headers[at], sweeps, space, patches->is_single);
  }
}
