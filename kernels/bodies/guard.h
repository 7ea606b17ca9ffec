// Moves that are each safe can invert a cell together. So all are tried at once, and the vertices
// of a cell that fails go back part of the way, until none fails.
#pragma once

#include "kernels/jacobian.h"
#include "kernels/launch.h"

// The scaled Jacobian; for a larger polygon, only the side that it faces.
MP_INLINE double mp_guarded_score(const mp_judge *judge, int64_t cell, const double *start,
                                  const double *points) {
  const mp_view view = mp_view_of(judge, cell, start, true);
  const mp_lid *verts = mp_cell_verts(&judge->cells, cell);
  const int kind = mp_kind_of(&judge->cells, cell);
  if ((unsigned)kind < MP_NO_CORNERS)
    return mp_scaled_jacobian(kind, verts, points, &view);
  const int corners = mp_ragged_length(&judge->cells.layout, cell);
  return view.hand * mp_dot(view.up, mp_polygon_normal(points, verts, corners)) > 0;
}

typedef struct {
  mp_judge judge;
  const double *start, *points;
} mp_least_score_args;

// As ordered bits.
MP_REDUCER(mp_least_score, MP_LEAST, cell) {
  return mp_is_judged(&a->judge, cell)
             ? mp_ordered_bits_of(mp_guarded_score(&a->judge, cell, a->start, a->points) + 0.0)
             : MP_NOTHING;
}

typedef struct {
  const double *start, *targets;
  double *points;
  double *shares; // Of the way to its target that each own vertex goes.
  uint8_t *retreats;
  int32_t *has_moved, *must_retreat;
} mp_advance;

enum { MP_MOST_RETREATS = 4 }; // After so many, a vertex goes all the way back.

typedef struct {
  mp_advance advance;
} mp_begin_advance_args;

MP_KERNEL(mp_begin_advance, vert) {
  const mp_advance *advance = &a->advance;
  advance->has_moved[vert] =
      !mp_vec_equals(mp_vec_at(advance->start, vert), mp_vec_at(advance->targets, vert));
  advance->shares[vert] = advance->has_moved[vert];
  advance->retreats[vert] = 0;
}

typedef struct {
  mp_advance advance;
  mp_lid owned;
  mp_judge judge;
  double floor;
} mp_check_cells_args;

MP_KERNEL(mp_check_cells, cell) {
  const mp_advance *advance = &a->advance;
  const mp_lid *verts = mp_cell_verts(&a->judge.cells, cell);
  const int corners = mp_ragged_length(&a->judge.cells.layout, cell);
  int32_t has_moved = 0;
  for (int corner = 0; corner < corners; corner++)
    has_moved |= advance->has_moved[verts[corner]];
  if (!has_moved || !mp_is_judged(&a->judge, cell))
    return;
  const double clearly_valid = 1e-3;
  const double score = mp_guarded_score(&a->judge, cell, advance->start, advance->points);
  if (score >= a->floor && score >= clearly_valid)
    return;
  const double before = mp_guarded_score(&a->judge, cell, advance->start, advance->start);
  if (score >= a->floor && (before <= 0 || score >= before))
    return;
  for (int corner = 0; corner < corners; corner++)
    if (verts[corner] < a->owned)
      mp_atomic_raise(&advance->must_retreat[verts[corner]]);
}

typedef struct {
  mp_advance advance;
  double max_move;
} mp_retreat_args;

// Counts the vertices that go back.
MP_REDUCER(mp_retreat, MP_SUM, vert) {
  const mp_advance *advance = &a->advance;
  const bool must_retreat = advance->must_retreat[vert];
  advance->must_retreat[vert] = 0;
  if (!must_retreat && !advance->has_moved[vert])
    return 0;
  const mp_vec start = mp_vec_at(advance->start, vert);
  const double move = mp_length(mp_sub(mp_vec_at(advance->points, vert), start));
  advance->has_moved[vert] = advance->shares[vert] > 0 && (must_retreat || move > a->max_move);
  if (!advance->has_moved[vert])
    return 0;
  const double factor = must_retreat ? 0.5 : 0.99 * a->max_move / move;
  const double share = advance->shares[vert] *=
      advance->retreats[vert]++ < MP_MOST_RETREATS ? factor : 0;
  const mp_vec way = mp_sub(mp_vec_at(advance->targets, vert), start);
  mp_vec_put(advance->points, vert, share > 0 ? mp_add(start, mp_scale(share, way)) : start);
  return 1;
}

typedef struct {
  mp_advance advance;
  int32_t *is_under_way;
} mp_flag_under_way_args;

MP_KERNEL(mp_flag_under_way, vert) {
  a->is_under_way[vert] = a->advance.has_moved[vert] && a->advance.shares[vert] > 0;
}

typedef struct {
  const uint8_t *retreats;
} mp_count_held_back_args;

MP_REDUCER(mp_count_held_back, MP_SUM, vert) {
  return a->retreats[vert] > 0;
}
