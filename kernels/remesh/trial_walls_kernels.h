// The walls as they would be after a pass, for the test for crossings.
#pragma once

#include "kernels/geometry/crossings_kernels.h"
#include "kernels/remesh/move_kernels.h"
#include "kernels/remesh/rewrite_kernels.h"

// Each face has three corners of its own. A changed one's culprits are the vertices whose changes
// made it, padded with MP_NO_VERT.
typedef struct {
  double *points;
  mp_gid *names;
  mp_lid *culprits;
  uint8_t *states;
} mp_trial_walls;

// A first pass fills `counts`; a second is given the rest instead.
typedef struct {
  int32_t *counts;
  const mp_lid *firsts;
  mp_trial_walls walls;
} mp_wall_sink;

MP_INLINE bool mp_is_wall(const mp_simplex *cell) {
  return mp_is_in_stratum(cell, 2);
}

// Held vertices may lie on seams, and on frozen cells.
MP_INLINE mp_face_corner mp_corner_at(const mp_complex *complex, mp_lid vert) {
  const mp_face_corner corner = {mp_vec_at(complex->points, vert), complex->verts[vert].is_held
                                                                       ? (mp_gid)MP_SEAM_NAME
                                                                       : complex->verts[vert].id};
  return corner;
}

MP_INLINE void mp_put_corner(const mp_trial_walls *walls, int64_t face, int at,
                             mp_face_corner corner, mp_lid culprit) {
  mp_vec_put(walls->points, 3 * face + at, corner.point);
  walls->names[3 * face + at] = corner.name;
  walls->culprits[3 * face + at] = culprit;
  if (at == 0)
    walls->states[face] = MP_FACE_IS_THERE;
  if (culprit != MP_NO_VERT)
    walls->states[face] |= MP_FACE_ASKS | MP_FACE_IS_NEW;
}

typedef struct {
  const mp_lid *corners, *triangle_to_face, *face_to_cell; // The last may be NULL.
  const int32_t *is_frozen;
  const double *points;
  mp_wall_sink sink;
} mp_list_frozen_walls_args;

MP_KERNEL(mp_list_frozen_walls, triangle) {
  const mp_lid face = a->triangle_to_face[triangle];
  const bool is_frozen = a->is_frozen[a->face_to_cell ? a->face_to_cell[face] : face];
  if (a->sink.counts)
    a->sink.counts[triangle] = is_frozen;
  for (int at = 0; a->sink.firsts && is_frozen && at < 3; at++) {
    const mp_face_corner corner = {mp_vec_at(a->points, a->corners[3 * triangle + at]),
                                   MP_SEAM_NAME};
    mp_put_corner(&a->sink.walls, a->sink.firsts[triangle], at, corner, MP_NO_VERT);
  }
}

typedef struct {
  mp_contest contest;
  mp_wall_sink sink;
} mp_list_changed_walls_args;

// A wall's owner lists it, or the rank of the winner that takes it lists its children.
MP_KERNEL(mp_list_changed_walls, at) {
  const mp_complex *complex = &a->contest.complex;
  const mp_simplex *cell = &complex->cells[at];
  const mp_lid winner = mp_is_wall(cell) ? mp_winner_of(&a->contest, cell) : (mp_lid)MP_NO_VERT;
  const mp_cavity_proposal *proposal =
      winner >= 0 && winner < complex->owned ? &a->contest.proposals[winner] : NULL;
  const int count = proposal ? mp_children_of(cell, winner, proposal->end, proposal->apex)
                             : winner < 0 && mp_is_wall(cell) && mp_owns_cell(complex, cell);
  if (a->sink.counts)
    a->sink.counts[at] = count;
  for (int next = 0; !a->sink.counts && next < 3 * count; next++) {
    const int child = next / 3;
    const mp_lid vert = cell->verts[next % 3];
    const bool is_apex = proposal && vert == (child ? proposal->end : winner);
    mp_face_corner corner =
        mp_corner_at(complex, is_apex && proposal->apex >= 0 ? proposal->apex : vert);
    if (is_apex && proposal->apex < 0) {
      corner.point = proposal->point;
      corner.name = MP_SEAM_NAME - 1 - complex->verts[winner].id;
    }
    mp_put_corner(&a->sink.walls, a->sink.firsts[at] + child, next % 3, corner, winner);
  }
}

typedef struct {
  mp_moves moves;
  mp_wall_sink sink;
} mp_list_moved_walls_args;

MP_KERNEL(mp_list_moved_walls, at) {
  const mp_complex *complex = &a->moves.view.complex;
  const mp_simplex *cell = &complex->cells[at];
  const bool is_listed = mp_is_wall(cell) && mp_owns_cell(complex, cell);
  if (a->sink.counts)
    a->sink.counts[at] = is_listed;
  for (int corner = 0; a->sink.firsts && is_listed && corner < 3; corner++) {
    const mp_lid vert = cell->verts[corner];
    mp_put_corner(&a->sink.walls, a->sink.firsts[at], corner, mp_corner_at(complex, vert),
                  mp_is_on_its_way(&a->moves, vert) ? vert : (mp_lid)MP_NO_VERT);
  }
}

typedef struct {
  const mp_lid *corners, *culprits;
  const int32_t *crosses;
  int32_t *is_blamed;
} mp_blame_culprits_args;

// Blames the culprits of each face that crosses. Counts the faces that have any.
MP_REDUCER(mp_blame_culprits, MP_OP_SUM, face) {
  bool blames = false;
  for (int64_t at = 3 * face; a->crosses[face] && at < 3 * face + 3; at++)
    if (a->culprits[a->corners[at]] != MP_NO_VERT) {
      mp_atomic_raise(&a->is_blamed[a->culprits[a->corners[at]]]);
      blames = true;
    }
  return blames;
}

typedef struct {
  const int32_t *is_blamed;
  mp_change_kind kind;
  mp_vertex *verts;
} mp_put_blamed_to_sleep_args;

MP_KERNEL(mp_put_blamed_to_sleep, vert) {
  if (a->is_blamed[vert])
    a->verts[vert].awake &= (uint8_t)~(1 << a->kind);
}
