// Symmetric tensors in space.
#pragma once

#include "kernels/math/powers.h"
#include "kernels/math/vec.h"

typedef struct {
  double xx, yy, zz, xy, yz, xz;
} mp_tensor;

MP_INLINE mp_tensor mp_tensor_of_scalar(double value) {
  const mp_tensor tensor = {value, value, value, 0, 0, 0};
  return tensor;
}

// a + factor b
MP_INLINE mp_tensor mp_tensor_add(const mp_tensor *a, double factor, const mp_tensor *b) {
  const mp_tensor sum = {a->xx + factor * b->xx, a->yy + factor * b->yy, a->zz + factor * b->zz,
                         a->xy + factor * b->xy, a->yz + factor * b->yz, a->xz + factor * b->xz};
  return sum;
}

MP_INLINE mp_tensor mp_tensor_scale(double factor, const mp_tensor *t) {
  const mp_tensor zero = mp_tensor_of_scalar(0);
  return mp_tensor_add(&zero, factor, t);
}

// The symmetric part of a b^T.
MP_INLINE mp_tensor mp_tensor_outer(mp_vec a, mp_vec b) {
  const mp_tensor product = {a.x * b.x,
                             a.y * b.y,
                             a.z * b.z,
                             (a.x * b.y + a.y * b.x) / 2,
                             (a.y * b.z + a.z * b.y) / 2,
                             (a.x * b.z + a.z * b.x) / 2};
  return product;
}

MP_INLINE mp_vec mp_tensor_times(const mp_tensor *t, mp_vec v) {
  return mp_vec_of(t->xx * v.x + t->xy * v.y + t->xz * v.z, t->xy * v.x + t->yy * v.y + t->yz * v.z,
                   t->xz * v.x + t->yz * v.y + t->zz * v.z);
}

// v.T v
MP_INLINE double mp_tensor_square(const mp_tensor *t, mp_vec v) {
  return mp_vec_dot(v, mp_tensor_times(t, v));
}

// The tensor's components in these axes, which need not be square to each other.
MP_INLINE mp_tensor mp_tensor_in_axes(const mp_tensor *t, const mp_vec axes[3]) {
  const mp_vec x = mp_tensor_times(t, axes[0]), y = mp_tensor_times(t, axes[1]);
  const mp_tensor seen = {mp_vec_dot(axes[0], x),       mp_vec_dot(axes[1], y),
                          mp_tensor_square(t, axes[2]), mp_vec_dot(axes[1], x),
                          mp_vec_dot(axes[2], y),       mp_vec_dot(axes[2], x)};
  return seen;
}

// The pivots of its LDL^T factors. All are positive if the tensor is.
MP_INLINE mp_vec mp_tensor_pivots(const mp_tensor *t) {
  const double second = t->yy - t->xy * t->xy / t->xx, across = t->yz - t->xy * t->xz / t->xx;
  return mp_vec_of(t->xx, second, t->zz - t->xz * t->xz / t->xx - across * across / second);
}

MP_INLINE bool mp_tensor_is_positive(const mp_tensor *t) {
  const mp_vec pivots = mp_tensor_pivots(t);
  return pivots.x > 0 && pivots.y > 0 && pivots.z > 0;
}

// A linear map that takes a positive tensor's unit ellipsoid to the unit ball, and its inverse.
typedef struct {
  mp_vec rows[3];    // Of the map: the transpose of Cholesky's factor.
  mp_vec columns[3]; // Of its inverse.
} mp_unit_map;

MP_INLINE mp_unit_map mp_unit_map_of(const mp_tensor *t) {
  const mp_vec pivots = mp_tensor_pivots(t);
  const double x = sqrt(pivots.x), y = sqrt(pivots.y), z = sqrt(pivots.z);
  const double xy = t->xy / x, xz = t->xz / x, yz = (t->yz - xy * xz) / y;
  const mp_unit_map map = {{{x, xy, xz}, {0, y, yz}, {0, 0, z}},
                           {{1 / x, 0, 0},
                            {-xy / (x * y), 1 / y, 0},
                            {(xy * yz - xz * y) / (x * y * z), -yz / (y * z), 1 / z}}};
  return map;
}

MP_INLINE mp_vec mp_to_unit(const mp_unit_map *map, mp_vec v) {
  return mp_vec_of(mp_vec_dot(map->rows[0], v), map->rows[1].y * v.y + map->rows[1].z * v.z,
                   map->rows[2].z * v.z);
}

MP_INLINE mp_vec mp_from_unit(const mp_unit_map *map, mp_vec v) {
  return mp_vec_add(
      mp_vec_add(mp_vec_scale(v.x, map->columns[0]), mp_vec_scale(v.y, map->columns[1])),
      mp_vec_scale(v.z, map->columns[2]));
}

typedef struct {
  double values[3];
  mp_vec axes[3];
} mp_eigen;

// One of Jacobi's rotations: it clears `across`, which joins axes p and q. The other two entries
// join those to the third axis.
MP_INLINE void mp_rotate_axes(mp_eigen *eigen, int p, int q, double *across, double *of_p,
                              double *of_q) {
  if (!(fabs(*across) > 0x1p-54 * (fabs(eigen->values[p]) + fabs(eigen->values[q])))) {
    *across = 0;
    return;
  }
  const double theta = (eigen->values[q] - eigen->values[p]) / (2 * *across);
  const double tangent = (theta < 0 ? -1 : 1) / (fabs(theta) + sqrt(theta * theta + 1));
  const double cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine, old = *of_p;
  eigen->values[p] -= tangent * *across;
  eigen->values[q] += tangent * *across;
  *across = 0;
  *of_p = cosine * old - sine * *of_q;
  *of_q = sine * old + cosine * *of_q;
  const mp_vec u = eigen->axes[p], v = eigen->axes[q];
  eigen->axes[p] = mp_vec_sub(mp_vec_scale(cosine, u), mp_vec_scale(sine, v));
  eigen->axes[q] = mp_vec_add(mp_vec_scale(sine, u), mp_vec_scale(cosine, v));
}

MP_INLINE mp_eigen mp_eigen_of(mp_tensor t) {
  mp_eigen eigen = {{t.xx, t.yy, t.zz}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (int sweep = 0; sweep < 8 && (t.xy != 0 || t.yz != 0 || t.xz != 0); sweep++) {
    mp_rotate_axes(&eigen, 0, 1, &t.xy, &t.xz, &t.yz);
    mp_rotate_axes(&eigen, 0, 2, &t.xz, &t.xy, &t.yz);
    mp_rotate_axes(&eigen, 1, 2, &t.yz, &t.xy, &t.xz);
  }
  return eigen;
}

// The axes may be any vectors.
MP_INLINE mp_tensor mp_tensor_from_eigen(const mp_eigen *eigen) {
  mp_tensor sum = mp_tensor_of_scalar(0);
  for (int at = 0; at < 3; at++) {
    const mp_tensor part = mp_tensor_outer(eigen->axes[at], eigen->axes[at]);
    sum = mp_tensor_add(&sum, eigen->values[at], &part);
  }
  return sum;
}

MP_INLINE mp_vec mp_vec_on_grid(mp_sum_grid grid, mp_vec v) {
  return mp_vec_of(mp_on_grid(grid, v.x), mp_on_grid(grid, v.y), mp_on_grid(grid, v.z));
}

MP_INLINE void mp_tensor_add_on_grid(mp_tensor *sum, mp_sum_grid grid, double factor,
                                     const mp_tensor *t) {
  sum->xx += mp_on_grid(grid, factor * t->xx);
  sum->yy += mp_on_grid(grid, factor * t->yy);
  sum->zz += mp_on_grid(grid, factor * t->zz);
  sum->xy += mp_on_grid(grid, factor * t->xy);
  sum->yz += mp_on_grid(grid, factor * t->yz);
  sum->xz += mp_on_grid(grid, factor * t->xz);
}
