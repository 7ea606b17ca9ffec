// General 3 x 3 matrices, and rigid motions.
#pragma once

#include "kernels/math/trig.h"
#include "kernels/math/vec.h"

typedef struct {
  mp_vec rows[3];
} mp_matrix;

MP_INLINE mp_matrix mp_diagonal_matrix(mp_vec diagonal) {
  const mp_matrix m = {{{diagonal.x, 0, 0}, {0, diagonal.y, 0}, {0, 0, diagonal.z}}};
  return m;
}

MP_INLINE mp_vec mp_matrix_times(const mp_matrix *m, mp_vec v) {
  return mp_vec_of(mp_vec_dot(m->rows[0], v), mp_vec_dot(m->rows[1], v), mp_vec_dot(m->rows[2], v));
}

// a times the transpose of b.
MP_INLINE mp_matrix mp_times_transposed(const mp_matrix *a, const mp_matrix *b) {
  const mp_matrix m = {{mp_matrix_times(b, a->rows[0]), mp_matrix_times(b, a->rows[1]),
                        mp_matrix_times(b, a->rows[2])}};
  return m;
}

MP_INLINE void mp_matrix_add(mp_matrix *sum, double factor, const mp_matrix *term) {
  for (int row = 0; row < 3; row++)
    sum->rows[row] = mp_vec_add(sum->rows[row], mp_vec_scale(factor, term->rows[row]));
}

MP_INLINE void mp_matrix_add_outer(mp_matrix *sum, mp_vec column, mp_vec row) {
  const mp_matrix outer = {
      {mp_vec_scale(column.x, row), mp_vec_scale(column.y, row), mp_vec_scale(column.z, row)}};
  mp_matrix_add(sum, 1, &outer);
}

// The transpose of the inverse, times the determinant.
MP_INLINE mp_matrix mp_cofactors(const mp_matrix *m) {
  const mp_matrix c = {{mp_vec_cross(m->rows[1], m->rows[2]), mp_vec_cross(m->rows[2], m->rows[0]),
                        mp_vec_cross(m->rows[0], m->rows[1])}};
  return c;
}

// A rotation, less the identity. Quarter turns about the coordinate axes are exact.
MP_INLINE mp_matrix mp_turn_about(mp_vec unit_axis, double degrees) {
  const double quarters = floor(degrees / 90 + 0.5),
               rest = (degrees - 90 * quarters) * (MP_PI / 180);
  const double sine = mp_turned_sin(rest, (int)quarters),
               cosine = mp_turned_sin(rest, (int)quarters + 1);
  mp_matrix turn;
  for (int row = 0; row < 3; row++) {
    const mp_vec across = mp_vec_cross(mp_axis(row), unit_axis);
    turn.rows[row] = mp_vec_add(mp_vec_scale(sine, across),
                                mp_vec_scale(1 - cosine, mp_vec_cross(across, unit_axis)));
  }
  return turn;
}

typedef struct {
  mp_matrix turn;
  mp_vec center, shift;
} mp_rigid_motion;

MP_INLINE mp_vec mp_move_rigidly(const mp_rigid_motion *motion, mp_vec point) {
  return mp_vec_add(
      mp_vec_add(point, mp_matrix_times(&motion->turn, mp_vec_sub(point, motion->center))),
      motion->shift);
}
