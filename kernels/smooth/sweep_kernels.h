// The plain kernel of a sweep (sweep.h), and the order in which a rank sweeps its slices.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/smooth/sweep.h"

#include <math.h>

// The vertex of a launch index. There is one index for each lane of each slice to be swept.
MP_INLINE int64_t mp_swept_vert(const mp_sweep_args *a, int64_t index) {
  return a->slices ? (int64_t)a->slices[index / MP_SLICE] * MP_SLICE + index % MP_SLICE : index;
}

// Defines the kernel of sweep.h with arithmetic in the type `real`, and its last step `name_store`,
// which the tuned CUDA kernel shares. A vertex without neighbours adds no zero, since that would
// turn a pinned -0 into 0.
// clang-format off
#define MP_DEFINE_SWEEP(name, real)                                                                \
  MP_INLINE void name##_store(const mp_sweep_args *a, bool has_source_term, int64_t vert,          \
                              const real own[3], const real sum[3], int degree, double scale) {    \
    const real weight = (real)(a->weights.step / MP_MAX(degree, 1) * scale);                       \
    real value[3];                                                                                 \
    for (int axis = 0; axis < 3; axis++) {                                                         \
      value[axis] = (real)a->weights.own * own[axis];                                              \
      if (degree > 0)                                                                              \
        value[axis] += weight * sum[axis];                                                         \
      if (has_source_term)                                                                         \
        value[axis] += (real)a->weights.source_term * (real)a->source_term[3 * vert + axis] -      \
                       (real)a->to[3 * vert + axis];                                               \
    }                                                                                              \
    for (int axis = 0; axis < 3; axis++)                                                           \
      a->to[3 * vert + axis] = value[axis];                                                        \
  }                                                                                                \
  MP_KERNEL(name, index) {                                                                         \
    const int64_t vert = mp_swept_vert(a, index);                                                  \
    if (vert >= a->graph.verts)                                                                    \
      return;                                                                                      \
    const double *from = a->from + 3 * vert;                                                       \
    real own[3] = {(real)from[0], (real)from[1], (real)from[2]}, sum[3] = {0, 0, 0};               \
    int degree = 0;                                                                                \
    const mp_places places = mp_places_of(&a->graph, vert);                                        \
    for (mp_off at = places.first; at < places.end; at += MP_SLICE) {                              \
      const int64_t neighbour = a->graph.neighbours[at]; /* Padding names the vertex itself. */    \
      degree += neighbour != vert;                                                                 \
      for (int axis = 0; axis < 3; axis++)                                                         \
        sum[axis] += (real)a->from[3 * neighbour + axis] - own[axis];                              \
    }                                                                                              \
    const double scale = a->vert_weights ? a->vert_weights[vert] : 1;                              \
    name##_store(a, a->source_term != NULL, vert, own, sum, scale > 0 ? degree : 0, scale);        \
  }

// clang-format on

typedef mp_sweep_args mp_sweep_single_args;
MP_DEFINE_SWEEP(mp_sweep, double)
MP_DEFINE_SWEEP(mp_sweep_single, float)

typedef struct {
  const mp_lid *sent_verts;
  int32_t *slice_is_sent;
} mp_flag_sent_slices_args;

// Flags the slices with a vertex that is a ghost on another rank.
MP_KERNEL(mp_flag_sent_slices, at) {
  mp_atomic_raise(&a->slice_is_sent[a->sent_verts[at] / MP_SLICE]);
}

typedef struct {
  const mp_lid *sent_before; // The scan of those flags.
  mp_lid sent_slices;
  mp_lid *order;
} mp_order_slices_args;

// Lists the sent slices first, then the rest.
MP_KERNEL(mp_order_slices, slice) {
  const mp_lid before = a->sent_before[slice];
  const bool is_sent = a->sent_before[slice + 1] > before;
  a->order[is_sent ? before : a->sent_slices + slice - before] = (mp_lid)slice;
}
