// Vectors in space. Each sum runs x, y, z, so that every back end rounds alike.
#pragma once

#include "kernels/base/base.h"

#include <math.h>

typedef struct {
  double x, y, z;
} mp_vec;

typedef struct {
  mp_vec low, high;
} mp_box;

MP_INLINE bool mp_is_finite(double value) {
  return fabs(value) < (double)INFINITY;
}

MP_INLINE mp_vec mp_vec_of(double x, double y, double z) {
  const mp_vec vec = {x, y, z};
  return vec;
}

MP_INLINE mp_vec mp_axis(int axis) {
  return mp_vec_of(axis == 0, axis == 1, axis == 2);
}

MP_INLINE double mp_vec_along(mp_vec a, int axis) {
  return axis == 0 ? a.x : axis == 1 ? a.y : a.z;
}

MP_INLINE mp_vec mp_vec_at(const double *rows, int64_t row) {
  return mp_vec_of(rows[3 * row], rows[3 * row + 1], rows[3 * row + 2]);
}

MP_INLINE void mp_vec_put(double *rows, int64_t row, mp_vec vec) {
  rows[3 * row] = vec.x;
  rows[3 * row + 1] = vec.y;
  rows[3 * row + 2] = vec.z;
}

MP_INLINE mp_vec mp_vec_add(mp_vec a, mp_vec b) {
  return mp_vec_of(a.x + b.x, a.y + b.y, a.z + b.z);
}

MP_INLINE mp_vec mp_vec_sub(mp_vec a, mp_vec b) {
  return mp_vec_of(a.x - b.x, a.y - b.y, a.z - b.z);
}

MP_INLINE mp_vec mp_vec_scale(double factor, mp_vec a) {
  return mp_vec_of(factor * a.x, factor * a.y, factor * a.z);
}

MP_INLINE double mp_vec_dot(mp_vec a, mp_vec b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

MP_INLINE mp_vec mp_vec_cross(mp_vec a, mp_vec b) {
  return mp_vec_of(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

MP_INLINE double mp_vec_norm2(mp_vec a) {
  return mp_vec_dot(a, a);
}

MP_INLINE double mp_vec_norm(mp_vec a) {
  return sqrt(mp_vec_norm2(a));
}

// Zero if the length is zero or not finite.
MP_INLINE mp_vec mp_vec_normalize(mp_vec a) {
  const double length = mp_vec_norm(a);
  return length > 0 && length < (double)INFINITY ? mp_vec_scale(1 / length, a) : mp_vec_of(0, 0, 0);
}

MP_INLINE bool mp_vec_equals(mp_vec a, mp_vec b) {
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

// Rounds to the precision in which the output stores points.
MP_INLINE mp_vec mp_as_stored(mp_vec a, bool is_float32) {
  return is_float32 ? mp_vec_of(mp_nearest_float(a.x), mp_nearest_float(a.y), mp_nearest_float(a.z))
                    : a;
}

// A polygon's normal, as long as twice its area.
MP_INLINE mp_vec mp_polygon_normal(const double *points, const mp_lid *verts, int corners) {
  const mp_vec origin = mp_vec_at(points, verts[0]);
  mp_vec sum = mp_vec_of(0, 0, 0), last = mp_vec_sub(mp_vec_at(points, verts[1]), origin);
  for (int corner = 2; corner < corners; corner++) {
    const mp_vec next = mp_vec_sub(mp_vec_at(points, verts[corner]), origin);
    sum = mp_vec_add(sum, mp_vec_cross(last, next));
    last = next;
  }
  return sum;
}

MP_INLINE double mp_box_diagonal(mp_box box) {
  return mp_vec_norm(mp_vec_sub(box.high, box.low));
}
