// An anchor is a vertex whose move is given, beside one whose move is not. It proposes a rigid
// motion for all others: its own shift, and the turn of the boundary round it.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/matrix.h"
#include "kernels/math/powers.h"
#include "kernels/mesh/measure_kernels.h"
#include "kernels/mesh/stars.h"

typedef struct {
  mp_vec point;
  double weight; // The area that it stands for.
  double radius; // Of a group of anchors; 0 for one.
  mp_vec shift;
  mp_matrix turn; // Less the identity.
} mp_anchor;

// A vertex's role.
enum { MP_FOLLOWS, MP_STAYS, MP_IS_MOVED };

typedef struct {
  const int32_t *is_on_boundary, *is_in_sets; // Without the second, all the boundary is moved.
  int32_t *roles;
} mp_assign_roles_args;

// Counts those that are moved.
MP_REDUCER(mp_assign_roles, MP_OP_SUM, vert) {
  const bool is_moved = a->is_in_sets ? a->is_in_sets[vert] : a->is_on_boundary[vert];
  a->roles[vert] = is_moved ? MP_IS_MOVED : a->is_on_boundary[vert] ? MP_STAYS : MP_FOLLOWS;
  return is_moved;
}

typedef struct {
  mp_cells cells;
  mp_lid owned;
  const int32_t *roles;
  int32_t *is_anchor;
} mp_flag_anchors_args;

MP_KERNEL(mp_flag_anchors, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  bool has_follower = false;
  for (int corner = 0; corner < corners; corner++)
    has_follower |= a->roles[verts[corner]] == MP_FOLLOWS;
  for (int corner = 0; has_follower && corner < corners; corner++)
    if (verts[corner] < a->owned && a->roles[verts[corner]] != MP_FOLLOWS)
      mp_atomic_raise(&a->is_anchor[verts[corner]]);
}

// The given moves, up to a share of the way.
typedef struct {
  const int32_t *roles;
  const double *start;
  mp_stored_field displacements; // If it has no values, `motion` is used.
  mp_rigid_motion motion;
  double share;
} mp_given_moves;

typedef struct {
  mp_given_moves moves;
  double *points;
} mp_make_given_moves_args;

// Counts the vertices whose displacement is no number.
MP_REDUCER(mp_make_given_moves, MP_OP_SUM, vert) {
  const mp_given_moves *moves = &a->moves;
  if (moves->roles[vert] != MP_IS_MOVED)
    return 0;
  const mp_vec start = mp_vec_at(moves->start, vert);
  const mp_stored_field *field = &moves->displacements;
  double way[3] = {0, 0, 0};
  for (int axis = 0; field->values && axis < field->components; axis++)
    way[axis] = mp_stored_real(field->values, vert * field->components + axis, field->bytes);
  mp_vec_put(a->points, vert,
             field->values ? mp_vec_add(start, mp_vec_scale(moves->share, mp_vec_at(way, 0)))
                           : mp_move_rigidly(&moves->motion, start));
  return !(mp_vec_norm(mp_vec_at(way, 0)) < 1e150);
}

// The rotation that is nearest to a matrix, less the identity; none if the matrix mirrors. By
// Newton's method for the polar decomposition.
MP_INLINE mp_matrix mp_nearest_turn(mp_matrix m) {
  enum { STEPS = 32 };
  const mp_matrix identity = mp_diagonal_matrix(mp_vec_of(1, 1, 1));
  for (int step = 0; step < STEPS; step++) {
    const mp_matrix cofactors = mp_cofactors(&m);
    const double determinant = mp_vec_dot(m.rows[0], cofactors.rows[0]);
    if (!(determinant > 1e-200))
      return mp_diagonal_matrix(mp_vec_of(0, 0, 0));
    mp_matrix_add(&m, 1 / determinant, &cofactors);
    for (int row = 0; row < 3; row++)
      m.rows[row] = mp_vec_scale(0.5, m.rows[row]);
  }
  mp_matrix_add(&m, -1, &identity);
  return m;
}

typedef struct {
  mp_cells cells;
  mp_stars stars;
} mp_cells_round;

typedef struct {
  const mp_lid *anchor_to_vert;
  mp_cells_round sides, cells; // Of the boundary; and of the mesh, if sets lie inside it.
  int dimension;
  const int32_t *roles;
  const double *before, *after;
  bool is_rigid;
  mp_matrix turn; // Of a rigid move.
  mp_anchor *anchors;
} mp_make_anchors_args;

// Adds how a side's directions at a vertex turn: its edges, and the normal of a face. Returns
// whether any does.
MP_INLINE bool mp_add_side_turn(const mp_make_anchors_args *a, mp_lid vert, mp_lid side,
                                mp_matrix *sum) {
  const mp_lid *verts = mp_cell_verts(&a->sides.cells, side);
  const int corners = mp_ragged_length(&a->sides.cells.layout, side);
  bool turns = false;
  for (int corner = 0; corner < corners; corner++) {
    const bool is_normal = verts[corner] == vert;
    const mp_vec from =
        is_normal ? mp_polygon_normal(a->before, verts, corners)
                  : mp_vec_sub(mp_vec_at(a->before, verts[corner]), mp_vec_at(a->before, vert));
    const mp_vec to =
        is_normal ? mp_polygon_normal(a->after, verts, corners)
                  : mp_vec_sub(mp_vec_at(a->after, verts[corner]), mp_vec_at(a->after, vert));
    // The normal counts most, so that layers stay upright on a wall that shears.
    mp_matrix_add_outer(sum, mp_vec_scale(is_normal ? 8 : 1, mp_vec_normalize(to)),
                        mp_vec_normalize(from));
    turns |= !mp_vec_equals(from, to);
  }
  return turns;
}

MP_KERNEL(mp_make_anchors, at) {
  const mp_lid vert = a->anchor_to_vert[at];
  const bool is_inside = mp_ragged_length(&a->sides.stars.layout, vert) == 0;
  const mp_cells_round *round = is_inside ? &a->cells : &a->sides;
  const mp_vec point = mp_vec_at(a->before, vert), zero = mp_vec_of(0, 0, 0);
  mp_anchor anchor = {point, 0, 0, mp_vec_sub(mp_vec_at(a->after, vert), point),
                      mp_diagonal_matrix(zero)};
  // Edges along one line leave the turn about it open. This bias makes that turn zero.
  mp_matrix sum = mp_diagonal_matrix(mp_vec_of(1e-5, 1e-5, 1e-5));
  bool turns = false;
  for (mp_off item = round->stars.layout.offsets[vert];
       item < round->stars.layout.offsets[vert + 1]; item++) {
    const mp_lid cell = round->stars.cells[item];
    const double measure = mp_cell_measure(&round->cells, cell, a->before);
    if (!is_inside || mp_type_dimension(round->cells.types[cell]) == a->dimension)
      anchor.weight += (is_inside ? mp_power(measure, 1 - 1.0 / a->dimension) / 2 : measure) /
                       mp_ragged_length(&round->cells.layout, cell);
    if (!a->is_rigid)
      turns |= mp_add_side_turn(a, vert, cell, &sum);
  }
  if (turns || (a->is_rigid && a->roles[vert] == MP_IS_MOVED))
    anchor.turn = turns ? mp_nearest_turn(sum) : a->turn;
  a->anchors[at] = anchor;
}
