// Garland-Heckbert error quadrics: a sum of squared distances, as d.A d + 2 b.d + c for the offset
// d from an origin. A vertex is its quadric's origin, so a mesh far from zero loses no digits.
#pragma once

#include "kernels/math/vec.h"

typedef struct {
  double xx, xy, xz, yy, yz, zz;
  mp_vec b;
  double c;
} mp_quadric;

// Adds `weight` (d.direction)^2: a plane through the origin, with this normal.
MP_INLINE void mp_quadric_add_plane(mp_quadric *q, mp_vec direction, double weight) {
  const mp_vec weighted = mp_vec_scale(weight, direction);
  q->xx += weighted.x * direction.x;
  q->xy += weighted.x * direction.y;
  q->xz += weighted.x * direction.z;
  q->yy += weighted.y * direction.y;
  q->yz += weighted.y * direction.z;
  q->zz += weighted.z * direction.z;
}

// Adds `weight` (d.direction + offset)^2.
MP_INLINE void mp_quadric_add_square(mp_quadric *q, mp_vec direction, double offset,
                                     double weight) {
  mp_quadric_add_plane(q, direction, weight);
  q->b = mp_vec_add(q->b, mp_vec_scale(weight * offset, direction));
  q->c += weight * offset * offset;
}

// Adds `weight` |edge|^2 times the squared distance from the line through the origin along `edge`.
MP_INLINE void mp_quadric_add_line(mp_quadric *q, mp_vec edge, double weight) {
  for (int axis = 0; axis < 3; axis++)
    mp_quadric_add_plane(q, mp_vec_cross(edge, mp_axis(axis)), weight);
}

MP_INLINE mp_vec mp_quadric_times(const mp_quadric *q, mp_vec d) {
  return mp_vec_of(q->xx * d.x + q->xy * d.y + q->xz * d.z, q->xy * d.x + q->yy * d.y + q->yz * d.z,
                   q->xz * d.x + q->yz * d.y + q->zz * d.z);
}

MP_INLINE double mp_quadric_trace(const mp_quadric *q) {
  return q->xx + q->yy + q->zz;
}

// The sum of two quadrics about a new origin, which is `p_step` from p's and `q_step` from q's.
MP_INLINE mp_quadric mp_quadric_merge(const mp_quadric *p, mp_vec p_step, const mp_quadric *q,
                                      mp_vec q_step) {
  const mp_vec p_slope = mp_vec_add(mp_quadric_times(p, p_step), p->b),
               q_slope = mp_vec_add(mp_quadric_times(q, q_step), q->b);
  const mp_quadric sum = {p->xx + q->xx,
                          p->xy + q->xy,
                          p->xz + q->xz,
                          p->yy + q->yy,
                          p->yz + q->yz,
                          p->zz + q->zz,
                          mp_vec_add(p_slope, q_slope),
                          (mp_vec_dot(mp_vec_add(p_slope, p->b), p_step) + p->c) +
                              (mp_vec_dot(mp_vec_add(q_slope, q->b), q_step) + q->c)};
  return sum;
}

// Returns the offset of the minimum, and its value in `least`. Tikhonov regularisation keeps the
// offset small where the quadric is flat; a second LDL^T solve undoes most of its bias elsewhere.
MP_INLINE mp_vec mp_quadric_minimize(const mp_quadric *q, double *least) {
  const double pull = 1e-5 * mp_quadric_trace(q);
  mp_vec step = mp_vec_of(0, 0, 0), slope = q->b;
  if (pull > 0) {
    const double over_x = 1 / (q->xx + pull), yx = q->xy * over_x, zx = q->xz * over_x;
    const double over_y = 1 / (q->yy + pull - yx * q->xy), yz = q->yz - yx * q->xz,
                 zy = yz * over_y;
    const double over_z = 1 / (q->zz + pull - zx * q->xz - zy * yz);
    for (int round = 0; round < 2; round++) {
      const double rest_y = slope.y - yx * slope.x;
      const double z = (slope.z - zx * slope.x - zy * rest_y) * over_z;
      const double y = rest_y * over_y - zy * z;
      const mp_vec back = mp_vec_of(slope.x * over_x - yx * y - zx * z, y, z);
      step = mp_vec_sub(step, back);
      slope = mp_vec_scale(pull, back);
    }
  }
  *least = q->c + mp_vec_dot(mp_vec_add(q->b, slope), step);
  return step;
}
