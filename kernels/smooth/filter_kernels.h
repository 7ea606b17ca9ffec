// The steps of smoothing besides the sweep.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"

typedef struct {
  const double *from;
  double factor;
  double *to;
} mp_scale_values_args;

MP_KERNEL(mp_scale_values, at) {
  a->to[at] = a->factor * a->from[at];
}

typedef struct {
  const double *displacements;
  double scale;
  double *values;
} mp_displace_args;

// Adds the scaled displacements. It skips zeros, as adding one would turn a pinned -0 into 0.
MP_KERNEL(mp_displace, at) {
  if (a->displacements[at] != 0)
    a->values[at] += a->scale * a->displacements[at];
}

typedef struct {
  const double *start;
  double max_move;
  double rounding; // The relative step between stored coordinates, which is kept in reserve.
  double *points;
} mp_limit_moves_args;

// Pulls each vertex back to within `max_move` of its start.
MP_KERNEL(mp_limit_moves, vert) {
  const mp_vec start = mp_vec_at(a->start, vert),
               move = mp_vec_sub(mp_vec_at(a->points, vert), start);
  const double length = mp_vec_norm(move);
  const double limit = a->max_move - a->rounding * (mp_vec_norm(start) + 4 * a->max_move);
  if (length > limit)
    mp_vec_put(a->points, vert,
               limit > 0 ? mp_vec_add(start, mp_vec_scale(limit / length, move)) : start);
}

// For single precision, positions are taken from the mesh's centre and scaled to about 1.
typedef struct {
  double center[3], scale; // The scale is a power of 2.
} mp_frame;

MP_INLINE double mp_in_frame(const mp_frame *frame, const double *points, int64_t at) {
  return mp_nearest_float((points[at] - frame->center[at % 3]) / frame->scale);
}

typedef struct {
  mp_frame frame;
  const double *points;
  double *framed;
} mp_enter_frame_args;

MP_KERNEL(mp_enter_frame, at) {
  a->framed[at] = mp_in_frame(&a->frame, a->points, at);
}

typedef struct {
  mp_frame frame;
  const double *framed;
  double *points;
} mp_leave_frame_args;

// Adds only the move to the point, so that a point which did not move keeps all its digits.
MP_KERNEL(mp_leave_frame, at) {
  const double move = a->framed[at] - mp_in_frame(&a->frame, a->points, at);
  if (move != 0)
    a->points[at] += a->frame.scale * move;
}
