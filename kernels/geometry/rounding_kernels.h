// Cells that would turn or go flat if their points were rounded to float32.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/quadratic.h"

typedef struct {
  mp_cells cells;
  const double *points;
} mp_count_rounding_folds_args;

// For linear simplices.
MP_REDUCER(mp_count_rounding_folds, MP_OP_SUM, cell) {
  const int type = a->cells.types[cell];
  if (type != MP_LINE && type != MP_TRIANGLE && type != MP_TET)
    return 0;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  mp_vec shapes[2]; // Exact, then rounded: an edge, a normal, or a volume along x.
  for (int rounds = 0; rounds < 2; rounds++) {
    const mp_vec origin = mp_as_stored(mp_vec_at(a->points, verts[0]), rounds);
    for (int corner = 1; corner <= mp_type_dimension(type); corner++) {
      const mp_vec edge =
          mp_vec_sub(mp_as_stored(mp_vec_at(a->points, verts[corner]), rounds), origin);
      shapes[rounds] = corner == 1   ? edge
                       : corner == 2 ? mp_vec_cross(shapes[rounds], edge)
                                     : mp_vec_of(mp_vec_dot(shapes[rounds], edge), 0, 0);
    }
  }
  return mp_vec_norm2(shapes[0]) > 0 && mp_vec_dot(shapes[0], shapes[1]) <= 0;
}

typedef struct {
  mp_cells cells;
  const double *points, *rounded;
} mp_count_other_folds_args;

// For the other cells that have a scaled Jacobian, which may lose half of it.
MP_REDUCER(mp_count_other_folds, MP_OP_SUM, cell) {
  const int type = a->cells.types[cell],
            corners = mp_corner_count(type, mp_ragged_length(&a->cells.layout, cell));
  const int kind = mp_corner_kind(mp_shape_of(type).linear, corners);
  if (kind == MP_NO_CORNERS || type == MP_TRIANGLE || type == MP_TET ||
      MP_TYPE_BIT(type) & MP_PRISM_TYPES)
    return 0;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const mp_cell_frame frame = {1, mp_vec_normalize(mp_polygon_normal(a->points, verts, corners)),
                               true};
  double scores[2];
  for (int rounds = 0; rounds < 2; rounds++) {
    const double *points = rounds ? a->rounded : a->points;
    scores[rounds] = mp_quadratic_jacobian(&a->cells, cell, points, &frame,
                                           mp_scaled_jacobian(kind, verts, points, &frame));
  }
  return scores[0] != 0 && !(scores[1] / scores[0] > 0.5);
}
