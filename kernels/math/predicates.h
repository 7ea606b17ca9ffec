// Exact signs of determinants, after Shewchuk: a rounded value settles most, and a sum without
// rounding the rest. They hold while products of three coordinates neither overflow nor underflow.
#pragma once

#include "kernels/math/vec.h"

// A sum as terms that ascend and do not overlap, so that the last has its sign.
typedef struct {
  int count;
  double terms[96];
} mp_expansion;

// What rounding took from `sum`, which is a + b.
MP_INLINE double mp_error_of_sum(double a, double b, double sum) {
  const double of_b = sum - a;
  return (a - (sum - of_b)) + (b - of_b);
}

MP_OUT_OF_LINE void mp_expansion_add(mp_expansion *sum, double term) {
  int kept = 0;
  for (int at = 0; at < sum->count; at++) {
    const double both = term + sum->terms[at], error = mp_error_of_sum(term, sum->terms[at], both);
    if (error != 0)
      sum->terms[kept++] = error;
    term = both;
  }
  if (term != 0)
    sum->terms[kept++] = term;
  sum->count = kept;
}

MP_INLINE void mp_expansion_add_product(mp_expansion *sum, double a, double b) {
  const double product = a * b;
  if (product == 0)
    return;
  const double error = fma(a, b, -product);
  if (error != 0)
    mp_expansion_add(sum, error);
  mp_expansion_add(sum, product);
}

MP_OUT_OF_LINE void mp_expansion_add_triple(mp_expansion *sum, double a, double b, double c) {
  const double product = a * b;
  mp_expansion_add_product(sum, fma(a, b, -product), c);
  mp_expansion_add_product(sum, product, c);
}

MP_OUT_OF_LINE void mp_expansion_add_determinant(mp_expansion *sum, mp_vec a, mp_vec b, mp_vec c) {
  for (int axis = 0; axis < 3; axis++) {
    const int next = (axis + 1) % 3, last = (axis + 2) % 3;
    mp_expansion_add_triple(sum, mp_vec_along(a, axis), mp_vec_along(b, next),
                            mp_vec_along(c, last));
    mp_expansion_add_triple(sum, -mp_vec_along(a, axis), mp_vec_along(b, last),
                            mp_vec_along(c, next));
  }
}

MP_INLINE int mp_sign_of(double value) {
  return (value > 0) - (value < 0);
}

MP_INLINE int mp_expansion_sign(const mp_expansion *sum) {
  return sum->count > 0 ? mp_sign_of(sum->terms[sum->count - 1]) : 0;
}

MP_INLINE bool mp_subtracts_exactly(double a, double b) {
  return mp_error_of_sum(a, -b, a - b) == 0;
}

typedef struct {
  double x, y;
} mp_flat_point;

// The point as it is seen from one axis.
MP_INLINE mp_flat_point mp_flatten(mp_vec point, int axis) {
  const mp_flat_point flat = {axis == 0   ? point.y
                              : axis == 1 ? point.z
                                          : point.x,
                              axis == 0   ? point.z
                              : axis == 1 ? point.x
                                          : point.y};
  return flat;
}

MP_OUT_OF_LINE int mp_exact_turn(mp_flat_point a, mp_flat_point b, mp_flat_point c) {
  if (mp_subtracts_exactly(b.x, a.x) && mp_subtracts_exactly(b.y, a.y) &&
      mp_subtracts_exactly(c.x, a.x) && mp_subtracts_exactly(c.y, a.y)) {
    const double left = (b.x - a.x) * (c.y - a.y), right = (b.y - a.y) * (c.x - a.x);
    return mp_sign_of(left != right
                          ? left - right
                          : fma(b.x - a.x, c.y - a.y, -left) - fma(b.y - a.y, c.x - a.x, -right));
  }
  const mp_flat_point ring[4] = {a, b, c, a};
  mp_expansion sum;
  sum.count = 0;
  for (int at = 0; at < 3; at++) {
    mp_expansion_add_product(&sum, ring[at].x, ring[at + 1].y);
    mp_expansion_add_product(&sum, -ring[at].y, ring[at + 1].x);
  }
  return mp_expansion_sign(&sum);
}

// 1 if a, b and c run anticlockwise, -1 if clockwise, and 0 if they lie on a line.
MP_INLINE int mp_turn(mp_flat_point a, mp_flat_point b, mp_flat_point c) {
  const double left = (b.x - a.x) * (c.y - a.y), right = (b.y - a.y) * (c.x - a.x);
  return fabs(left - right) >= 0x1p-51 * (fabs(left) + fabs(right)) ? mp_sign_of(left - right)
                                                                    : mp_exact_turn(a, b, c);
}

MP_INLINE bool mp_vec_subtracts_exactly(mp_vec a, mp_vec b) {
  return mp_subtracts_exactly(a.x, b.x) && mp_subtracts_exactly(a.y, b.y) &&
         mp_subtracts_exactly(a.z, b.z);
}

MP_OUT_OF_LINE int mp_exact_side(mp_vec a, mp_vec b, mp_vec c, mp_vec d) {
  mp_expansion sum;
  sum.count = 0;
  if (mp_vec_subtracts_exactly(b, a) && mp_vec_subtracts_exactly(c, a) &&
      mp_vec_subtracts_exactly(d, a)) {
    mp_expansion_add_determinant(&sum, mp_vec_sub(b, a), mp_vec_sub(c, a), mp_vec_sub(d, a));
  } else {
    mp_expansion_add_determinant(&sum, b, c, d);
    mp_expansion_add_determinant(&sum, c, a, d);
    mp_expansion_add_determinant(&sum, a, b, d);
    mp_expansion_add_determinant(&sum, b, a, c);
  }
  return mp_expansion_sign(&sum);
}

// 1 if d lies where the normal of the triangle abc points, -1 on its other side, and 0 in its
// plane.
MP_INLINE int mp_side(mp_vec a, mp_vec b, mp_vec c, mp_vec d) {
  const mp_vec u = mp_vec_sub(b, a), v = mp_vec_sub(c, a), w = mp_vec_sub(d, a);
  const double volume = mp_vec_dot(mp_vec_cross(u, v), w);
  const double size = (fabs(u.y * v.z) + fabs(u.z * v.y)) * fabs(w.x) +
                      (fabs(u.z * v.x) + fabs(u.x * v.z)) * fabs(w.y) +
                      (fabs(u.x * v.y) + fabs(u.y * v.x)) * fabs(w.z);
  return fabs(volume) >= 0x1p-50 * size ? mp_sign_of(volume) : mp_exact_side(a, b, c, d);
}
