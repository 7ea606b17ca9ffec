#pragma once

#include "kernels/launch.h"
#include "kernels/sweep.h"

MP_INLINE void mp_sweep_store(const mp_sweep_args *a, bool has_drive, int64_t vert,
                              const double own[3], const double sum[3], int degree, double scale) {
  const double weight = a->weights.step / MP_MAX(degree, 1) * scale;
  double value[3];
  for (int axis = 0; axis < 3; axis++) {
    value[axis] = a->weights.own * own[axis];
    if (degree > 0) // Adding a zero would turn a pinned -0 into 0.
      value[axis] += weight * sum[axis];
    if (has_drive)
      value[axis] += a->weights.drive * a->drive[3 * vert + axis] - a->to[3 * vert + axis];
  }
  for (int axis = 0; axis < 3; axis++)
    a->to[3 * vert + axis] = value[axis];
}

// A sweep has an index for each lane of each of its slices.
MP_INLINE int64_t mp_swept_vert(const mp_sweep_args *a, int64_t index) {
  return a->slices ? (int64_t)a->slices[index / MP_SLICE] * MP_SLICE + index % MP_SLICE : index;
}

MP_KERNEL(mp_sweep, index) {
  const int64_t vert = mp_swept_vert(a, index);
  if (vert >= a->graph.verts)
    return;
  const double *own = a->from + 3 * vert;
  double sum[3] = {0, 0, 0};
  int degree = 0;
  const mp_places places = mp_places_of(&a->graph, vert);
  for (mp_off at = places.first; at < places.end; at += MP_SLICE) { // Padding adds nothing.
    const int64_t neighbour = a->graph.neighbours[at];
    degree += neighbour != vert;
    for (int axis = 0; axis < 3; axis++)
      sum[axis] += a->from[3 * neighbour + axis] - own[axis];
  }
  const double scale = a->vert_weights ? a->vert_weights[vert] : 1;
  mp_sweep_store(a, a->drive != NULL, vert, own, sum, scale > 0 ? degree : 0, scale);
}

typedef mp_sweep_args mp_sweep_single_args;

// The same, with each operand rounded to float.
MP_KERNEL(mp_sweep_single, index) {
  const int64_t vert = mp_swept_vert(a, index);
  if (vert >= a->graph.verts)
    return;
  float own[3], sum[3] = {0, 0, 0};
  for (int axis = 0; axis < 3; axis++)
    own[axis] = (float)a->from[3 * vert + axis];
  int degree = 0;
  mp_places left = mp_places_of(&a->graph, vert);
  for (mp_lid neighbour; mp_next_neighbour(&a->graph, vert, &left, &neighbour); degree++)
    for (int axis = 0; axis < 3; axis++)
      sum[axis] += (float)a->from[3 * (int64_t)neighbour + axis] - own[axis];
  const double scale = a->vert_weights ? a->vert_weights[vert] : 1;
  const float weight = (float)(a->weights.step / MP_MAX(degree, 1) * scale);
  for (int axis = 0; axis < 3; axis++) {
    float value = (float)a->weights.own * own[axis];
    if (degree > 0 && scale > 0)
      value += weight * sum[axis];
    if (a->drive)
      value += (float)a->weights.drive * (float)a->drive[3 * vert + axis] -
               (float)a->to[3 * vert + axis];
    a->to[3 * vert + axis] = value;
  }
}

typedef struct {
  const mp_lid *sent_verts;
  int32_t *slice_is_sent;
} mp_flag_sent_slices_args;

MP_KERNEL(mp_flag_sent_slices, at) {
  mp_atomic_raise(&a->slice_is_sent[a->sent_verts[at] / MP_SLICE]);
}

typedef struct {
  const mp_lid *sent_before; // The scan of those flags.
  mp_lid sent_slices;
  mp_lid *order;
} mp_order_slices_args;

// The sent slices first, then the rest.
MP_KERNEL(mp_order_slices, slice) {
  const mp_lid before = a->sent_before[slice];
  const bool is_sent = a->sent_before[slice + 1] > before;
  a->order[is_sent ? before : a->sent_slices + slice - before] = (mp_lid)slice;
}
