// Moving new vertices by their offsets, as far as their cells allow.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/quadratic.h"

typedef struct {
  const double *start, *offsets;
  double *points;
} mp_add_offsets_args;

// Adds the offsets, and counts the vertices that move.
MP_REDUCER(mp_add_offsets, MP_OP_SUM, vert) {
  const mp_vec offset = mp_vec_at(a->offsets, vert), start = mp_vec_at(a->start, vert);
  mp_vec_put(a->points, vert, mp_vec_norm2(offset) > 0 ? mp_vec_add(start, offset) : start);
  return mp_vec_norm2(offset) > 0;
}

typedef struct {
  mp_quality_context corners;
  mp_cells cells;
  const double *start, *points;
  const int32_t *has_moved;
  int32_t *must_retreat;
} mp_check_bent_cells_args;

// A curved cell must keep a fifth of the straight one's scaled Jacobian, everywhere.
MP_KERNEL(mp_check_bent_cells, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int length = mp_ragged_length(&a->cells.layout, cell),
            kind = mp_kind_of(&a->corners.cells, cell);
  bool has_moved = false;
  for (int node = 0; node < length; node++)
    has_moved |= a->has_moved[verts[node]] != 0;
  if (!has_moved || kind == MP_NO_CORNERS || !mp_has_quality(&a->corners, cell))
    return;
  mp_cell_frame frame = mp_cell_frame_of(&a->corners, cell, a->start, true);
  const double straight = mp_scaled_jacobian(kind, verts, a->start, &frame);
  frame.sign = straight < 0 ? -1 : 1;
  if (!(mp_quadratic_jacobian(&a->cells, cell, a->points, &frame, fabs(straight)) >
        0.2 * fabs(straight)))
    for (int node = 0; node < length; node++)
      mp_atomic_raise(&a->must_retreat[verts[node]]);
}

typedef struct {
  const double *start;
  double *points;
  int32_t *must_retreat, *has_moved, *retreats;
} mp_unbend_args;

// Takes a flagged node a third of the way back, and in the end all of it. Counts those nodes.
MP_REDUCER(mp_unbend, MP_OP_SUM, vert) {
  enum { MOST_RETREATS = 8 };
  const mp_vec start = mp_vec_at(a->start, vert),
               offset = mp_vec_sub(mp_vec_at(a->points, vert), start);
  a->has_moved[vert] = a->must_retreat[vert] && mp_vec_norm2(offset) > 0;
  if (a->has_moved[vert])
    mp_vec_put(a->points, vert,
               a->retreats[vert]++ < MOST_RETREATS
                   ? mp_vec_add(start, mp_vec_scale(2.0 / 3, offset))
                   : start);
  return a->has_moved[vert] != 0;
}
