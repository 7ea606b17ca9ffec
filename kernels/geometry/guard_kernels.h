// Moves that are each safe can invert a cell together. So all are tried at once, and the vertices
// of a cell that fails go back part of the way, until none fails.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/jacobian.h"
#include "kernels/geometry/pins_kernels.h"

// The scaled Jacobian. A polygon of over four corners has 1 if it faces the right way, else 0.
MP_INLINE double mp_guarded_quality(const mp_quality_context *context, int64_t cell,
                                    const double *start, const double *points) {
  const mp_cell_frame frame = mp_cell_frame_of(context, cell, start, true);
  const mp_lid *verts = mp_cell_verts(&context->cells, cell);
  const int kind = mp_kind_of(&context->cells, cell);
  if ((unsigned)kind < MP_NO_CORNERS)
    return mp_scaled_jacobian(kind, verts, points, &frame);
  const int corners = mp_ragged_length(&context->cells.layout, cell);
  return frame.sign * mp_vec_dot(frame.up, mp_polygon_normal(points, verts, corners)) > 0;
}

typedef struct {
  mp_quality_context context;
  const double *start, *points;
} mp_min_quality_args;

// The least quality, as mp_ordered_bits_of gives it.
MP_REDUCER(mp_min_quality, MP_OP_MIN, cell) {
  return mp_has_quality(&a->context, cell)
             ? mp_ordered_bits_of(mp_guarded_quality(&a->context, cell, a->start, a->points) + 0.0)
             : MP_NOTHING;
}

typedef struct {
  const double *start, *targets;
  double *points;
  double *shares; // The fraction of the way to its target that each own vertex goes.
  uint8_t *retreats;
  int32_t *has_moved, *must_retreat;
} mp_advance;

enum { MP_MAX_RETREATS = 4 }; // After so many, a vertex goes all the way back.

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
  double *seen; // Where each ghost was at the last check.
} mp_note_ghost_moves_args;

MP_KERNEL(mp_note_ghost_moves, ghost) {
  const mp_vec point = mp_vec_at(a->advance.points, a->owned + ghost);
  a->advance.has_moved[a->owned + ghost] = !mp_vec_equals(point, mp_vec_at(a->seen, ghost));
  mp_vec_put(a->seen, ghost, point);
}

typedef struct {
  mp_advance advance;
  mp_lid owned;
  mp_quality_context context;
  double floor;
} mp_check_cells_args;

// Flags a cell's own vertices to retreat if the cell falls to below the floor, or was valid and has
// become worse and nearly degenerate or inverted.
MP_KERNEL(mp_check_cells, cell) {
  const mp_advance *advance = &a->advance;
  const mp_lid *verts = mp_cell_verts(&a->context.cells, cell);
  const int corners = mp_ragged_length(&a->context.cells.layout, cell);
  int32_t has_moved = 0;
  for (int corner = 0; corner < corners; corner++)
    has_moved |= advance->has_moved[verts[corner]];
  if (!has_moved || !mp_has_quality(&a->context, cell))
    return;
  const double clearly_valid = 1e-3;
  const double quality = mp_guarded_quality(&a->context, cell, advance->start, advance->points);
  if (quality >= a->floor && quality >= clearly_valid)
    return;
  const double before = mp_guarded_quality(&a->context, cell, advance->start, advance->start);
  if (quality >= MP_MIN(a->floor, before) && (before <= 0 || quality >= before))
    return;
  for (int corner = 0; corner < corners; corner++)
    if (verts[corner] < a->owned)
      mp_atomic_raise(&advance->must_retreat[verts[corner]]);
}

typedef struct {
  mp_advance advance;
  double max_move;
} mp_retreat_args;

// Halves a flagged vertex's move, or shortens one that exceeds `max_move`. Counts those vertices.
MP_REDUCER(mp_retreat, MP_OP_SUM, vert) {
  const mp_advance *advance = &a->advance;
  const bool must_retreat = advance->must_retreat[vert];
  advance->must_retreat[vert] = 0;
  if (!must_retreat && !advance->has_moved[vert])
    return 0;
  const mp_vec start = mp_vec_at(advance->start, vert);
  const double move = mp_vec_norm(mp_vec_sub(mp_vec_at(advance->points, vert), start));
  advance->has_moved[vert] = advance->shares[vert] > 0 && (must_retreat || move > a->max_move);
  if (!advance->has_moved[vert])
    return 0;
  const double factor = must_retreat ? 0.5 : 0.99 * a->max_move / move;
  const double share = advance->shares[vert] *=
      advance->retreats[vert]++ < MP_MAX_RETREATS ? factor : 0;
  const mp_vec way = mp_vec_sub(mp_vec_at(advance->targets, vert), start);
  mp_vec_put(advance->points, vert,
             share > 0 ? mp_vec_add(start, mp_vec_scale(share, way)) : start);
  return 1;
}

typedef struct {
  mp_advance advance;
  int32_t *is_under_way;
} mp_flag_under_way_args;

// Flags the vertices that have just moved, but not all the way back to their start.
MP_KERNEL(mp_flag_under_way, vert) {
  a->is_under_way[vert] = a->advance.has_moved[vert] && a->advance.shares[vert] > 0;
}

typedef struct {
  const uint8_t *retreats;
  int32_t *is_held; // May be NULL.
} mp_count_held_back_args;

MP_REDUCER(mp_count_held_back, MP_OP_SUM, vert) {
  if (a->is_held)
    a->is_held[vert] |= a->retreats[vert] > 0;
  return a->retreats[vert] > 0;
}

// Cohesive cells have no volume by design.
MP_INLINE bool mp_cell_is_inverted(const mp_quality_context *context, int64_t cell,
                                   const double *points) {
  return mp_has_quality(context, cell) &&
         !(mp_guarded_quality(context, cell, points, points) > 0) &&
         !mp_is_cohesive(&context->cells, cell, points);
}

typedef struct {
  mp_quality_context context;
  const double *points;
} mp_count_inverted_args;

MP_REDUCER(mp_count_inverted, MP_OP_SUM, cell) {
  return mp_cell_is_inverted(&a->context, cell, a->points);
}
