// Finding the faces that cross, through a tree with a box for each.
#pragma once

#include "kernels/geometry/box_tree_kernels.h"
#include "kernels/geometry/face_pairs.h"

// The vertices' positions and names at one time.
typedef struct {
  const double *points;
  const mp_gid *names;
} mp_placement;

enum {
  MP_FACE_IS_THERE = 1,
  MP_FACE_ASKS = 2,  // A pair is tested only if one of the two asks.
  MP_FACE_IS_NEW = 4 // It did not exist before, so all its contacts are new.
};

typedef struct {
  mp_lid *corners; // Three for each face.
  uint8_t *states;
  mp_placement now, before;
} mp_faces;

MP_INLINE mp_face mp_face_at(const mp_faces *faces, const mp_placement *placement, int64_t face) {
  const mp_lid *verts = faces->corners + 3 * face;
  const mp_face found = {{mp_vec_at(placement->points, verts[0]), placement->names[verts[0]]},
                         {mp_vec_at(placement->points, verts[1]), placement->names[verts[1]]},
                         {mp_vec_at(placement->points, verts[2]), placement->names[verts[2]]}};
  return found;
}

MP_INLINE mp_box mp_bounds_of_corners(const double *points, const mp_lid *verts) {
  const mp_triangle triangle = {mp_vec_at(points, verts[0]), mp_vec_at(points, verts[1]),
                                mp_vec_at(points, verts[2])};
  return mp_triangle_bounds(&triangle);
}

typedef struct {
  const mp_lid *corners;
  const double *points;
  double *centres;
} mp_centre_faces_args;

MP_KERNEL(mp_centre_faces, face) {
  const mp_box bounds = mp_bounds_of_corners(a->points, a->corners + 3 * face);
  mp_vec_put(a->centres, face, mp_vec_scale(0.5, mp_vec_add(bounds.low, bounds.high)));
}

typedef struct {
  mp_faces faces; // Their states may be NULL.
  mp_box *boxes;
} mp_bound_faces_args;

// Counts the faces that ask.
MP_REDUCER(mp_bound_faces, MP_OP_SUM, face) {
  a->boxes[face] = mp_bounds_of_corners(a->faces.now.points, a->faces.corners + 3 * face);
  return a->faces.states && a->faces.states[face] & MP_FACE_ASKS;
}

// A face that asks on another rank. One with no past has no area before.
typedef struct {
  mp_face now, before;
} mp_guest_face;

MP_INLINE mp_face mp_past_of(const mp_faces *faces, int64_t face) {
  const mp_face none = {{{0, 0, 0}, 0}, {{0, 0, 0}, 0}, {{0, 0, 0}, 0}};
  return faces->before.points && !(faces->states[face] & MP_FACE_IS_NEW)
             ? mp_face_at(faces, &faces->before, face)
             : none;
}

typedef struct {
  mp_faces faces;
  const mp_lid *copy_to_face;
  mp_guest_face *copies;
} mp_pack_faces_args;

MP_KERNEL(mp_pack_faces, copy) {
  a->copies[copy].now = mp_face_at(&a->faces, &a->faces.now, a->copy_to_face[copy]);
  a->copies[copy].before = mp_past_of(&a->faces, a->copy_to_face[copy]);
}

typedef struct {
  mp_faces faces;
  mp_box_tree tree;
  // Flag both faces of each pair whose contact is closer than before, and each face that has lost
  // its area. Otherwise a face stops at the first that it crosses.
  bool finds_news;
  mp_contact least;            // The least contact that counts.
  bool looks_ahead;            // Every face searches, but only among the later ones.
  const mp_guest_face *guests; // If given, these search instead.
  int32_t *flags, *guest_flags;
} mp_search_crossings_args;

MP_INLINE mp_face mp_past_of_searcher(const mp_search_crossings_args *a, int64_t at) {
  return a->guests ? a->guests[at].before : mp_past_of(&a->faces, at);
}

MP_INLINE bool mp_has_lost_area(const mp_search_crossings_args *a, int64_t face) {
  const mp_face past = mp_past_of(&a->faces, face);
  const mp_triangle triangle = mp_triangle_of_face(&past);
  return a->faces.states[face] & MP_FACE_IS_NEW || mp_view_of(&triangle).turn != 0;
}

// Whether it falls to this searcher to test the pair.
MP_INLINE bool mp_is_searchers_pair(const mp_search_crossings_args *a, int64_t at, int state,
                                    mp_lid other) {
  const int other_state = a->faces.states[other];
  return a->guests || (a->looks_ahead ? (state | other_state) & MP_FACE_ASKS
                                      : other > at || !(other_state & MP_FACE_ASKS));
}

MP_LARGE_KERNEL(mp_search_crossings, at) {
  const mp_faces *faces = &a->faces;
  const int state = a->guests ? (int)MP_FACE_ASKS : faces->states[at];
  if (!(state & (a->looks_ahead ? MP_FACE_IS_THERE : MP_FACE_ASKS)))
    return;
  const mp_face face = a->guests ? a->guests[at].now : mp_face_at(faces, &faces->now, at);
  const mp_triangle triangle = mp_triangle_of_face(&face);
  const mp_view view = mp_view_of(&triangle);
  int32_t *own_flag = (a->guests ? a->guest_flags : a->flags) + at;
  if (view.turn == 0) {
    if (a->finds_news && !a->guests && state & MP_FACE_ASKS && mp_has_lost_area(a, at))
      mp_atomic_raise(own_flag);
    return;
  }
  const mp_box bounds = mp_triangle_bounds(&triangle);
  mp_box_walk walk = a->looks_ahead ? mp_walk_from_box(&a->tree, &bounds, (mp_lid)at)
                                    : mp_walk_from_root(&a->tree, &bounds);
  for (mp_lid other; mp_walk_to_next(&a->tree, &walk, &other);) {
    if (!mp_is_searchers_pair(a, at, state, other))
      continue;
    const mp_face other_face = mp_face_at(faces, &faces->now, other);
    const mp_contact contact = mp_contact_of(&face, view, &other_face);
    if (contact < a->least ||
        (a->finds_news &&
         (mp_contact_of_any(face, other_face) == MP_APART ||
          contact <= mp_contact_of_any(mp_past_of_searcher(a, at), mp_past_of(faces, other)))))
      continue;
    mp_atomic_raise(own_flag);
    mp_atomic_raise(&a->flags[other]);
    if (!a->finds_news)
      return;
  }
}

typedef struct {
  const int32_t *flags;
  uint8_t *states;
} mp_ask_unflagged_args;

// Leaves only the flagged faces there, and has the others ask.
MP_KERNEL(mp_ask_unflagged, face) {
  if (a->states[face] & MP_FACE_IS_THERE)
    a->states[face] = a->flags[face] ? MP_FACE_IS_THERE : MP_FACE_ASKS;
}
