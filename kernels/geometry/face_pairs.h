// Whether two triangles cross: whether they have any point in common, beyond the corners and the
// edge that they share. The answer is exact. A triangle with no area crosses nothing.
#pragma once

#include "kernels/geometry/bvh.h"
#include "kernels/math/predicates.h"

// Corners are shared if their points and their names are equal. So vertices that coincide by
// accident touch, while all those on seams can go by one name.
enum { MP_SEAM_NAME = -1 };

typedef struct {
  mp_vec point;
  mp_gid name;
} mp_face_corner;

typedef struct {
  mp_face_corner a, b, c;
} mp_face;

MP_INLINE bool mp_is_same_corner(const mp_face_corner *one, const mp_face_corner *other) {
  return one->name == other->name && mp_vec_equals(one->point, other->point);
}

// A bit for each corner of `face` that `other` has too.
MP_INLINE int mp_shared_corners(const mp_face *face, const mp_face *other) {
  const mp_face_corner *corners[3] = {&face->a, &face->b, &face->c};
  int shared = 0;
  MP_UNROLLED
  for (int at = 0; at < 3; at++)
    shared |=
        (mp_is_same_corner(corners[at], &other->a) || mp_is_same_corner(corners[at], &other->b) ||
         mp_is_same_corner(corners[at], &other->c))
        << at;
  return shared;
}

MP_INLINE mp_triangle mp_triangle_of_face(const mp_face *face) {
  const mp_triangle triangle = {face->a.point, face->b.point, face->c.point};
  return triangle;
}

// Rotates the triangle to start at its only shared corner, or at its only unshared one.
MP_INLINE mp_triangle mp_start_at_odd_corner(const mp_face *face, int shared) {
  const mp_vec a = face->a.point, b = face->b.point, c = face->c.point;
  const mp_triangle from_a = {a, b, c}, from_b = {b, c, a}, from_c = {c, a, b};
  return shared == 2 || shared == 5 ? from_b : shared == 3 || shared == 4 ? from_c : from_a;
}

MP_INLINE mp_vec mp_triangle_normal(const mp_triangle *triangle) {
  return mp_vec_cross(mp_vec_sub(triangle->b, triangle->a), mp_vec_sub(triangle->c, triangle->a));
}

typedef struct {
  mp_flat_point a, b, c;
} mp_flat_triangle;

MP_INLINE mp_flat_triangle mp_flatten_triangle(const mp_triangle *triangle, int axis) {
  const mp_flat_triangle flat = {mp_flatten(triangle->a, axis), mp_flatten(triangle->b, axis),
                                 mp_flatten(triangle->c, axis)};
  return flat;
}

// An axis from which a triangle has an area, and which way it turns there; 0 if there is none.
typedef struct {
  int axis, turn;
} mp_view;

MP_INLINE mp_view mp_view_of(const mp_triangle *triangle) {
  const mp_vec normal = mp_triangle_normal(triangle);
  const double x = fabs(normal.x), y = fabs(normal.y), z = fabs(normal.z);
  mp_view view = {x >= y && x >= z ? 0 : y >= z ? 1 : 2, 0};
  for (int tried = 0; tried < 3; tried++, view.axis = (view.axis + 1) % 3) {
    const mp_flat_triangle flat = mp_flatten_triangle(triangle, view.axis);
    view.turn = mp_turn(flat.a, flat.b, flat.c);
    if (view.turn != 0)
      break;
  }
  return view;
}

// Whether all of `other` is strictly on that hand of the line.
MP_INLINE bool mp_lies_beside(mp_flat_point from, mp_flat_point to, int hand,
                              const mp_flat_triangle *other) {
  return mp_turn(from, to, other->a) == hand && mp_turn(from, to, other->b) == hand &&
         mp_turn(from, to, other->c) == hand;
}

MP_INLINE bool mp_an_edge_separates(const mp_flat_triangle *one, int turn,
                                    const mp_flat_triangle *other) {
  return mp_lies_beside(one->a, one->b, -turn, other) ||
         mp_lies_beside(one->b, one->c, -turn, other) ||
         mp_lies_beside(one->c, one->a, -turn, other);
}

// For triangles that start at one point.
MP_INLINE bool mp_wedges_are_apart(const mp_flat_triangle *one, int turn,
                                   const mp_flat_triangle *other) {
  const int other_turn = mp_turn(other->a, other->b, other->c);
  const mp_flat_point first = turn > 0 ? one->b : one->c, last = turn > 0 ? one->c : one->b;
  const mp_flat_point from = other_turn > 0 ? other->b : other->c,
                      to = other_turn > 0 ? other->c : other->b;
  const int first_from = mp_turn(one->a, first, from);
  // Of two wedges that overlap, one has the other's first ray.
  return other_turn != 0 && !(first_from >= 0 && mp_turn(one->a, last, from) <= 0) &&
         !(first_from <= 0 && mp_turn(one->a, first, to) >= 0);
}

MP_OUT_OF_LINE bool mp_segment_meets(mp_vec from, mp_vec to, const mp_triangle *triangle,
                                     mp_view view) {
  const mp_vec ring[4] = {triangle->a, triangle->b, triangle->c, triangle->a};
  const int start = mp_side(ring[0], ring[1], ring[2], from),
            end = mp_side(ring[0], ring[1], ring[2], to);
  if (start == 0 && end == 0) {
    const mp_flat_triangle flat = mp_flatten_triangle(triangle, view.axis);
    const mp_flat_point head = mp_flatten(from, view.axis), tail = mp_flatten(to, view.axis);
    const mp_flat_triangle segment = {head, tail, tail};
    const int hand = mp_turn(head, tail, flat.a);
    return !mp_an_edge_separates(&flat, view.turn, &segment) &&
           !(hand != 0 && mp_lies_beside(head, tail, hand, &flat));
  }
  int hands = 0;
  for (int edge = 0; start != end && edge < 3; edge++)
    hands |= 1 << (1 + mp_side(from, to, ring[edge], ring[edge + 1]));
  return start != end && (hands & 5) != 5;
}

// Two triangles meet only if an edge of one meets the other. If they start at a shared corner, only
// the edges opposite it need a test.
MP_OUT_OF_LINE bool mp_edges_meet(mp_triangle one, mp_triangle other, bool share_a_corner) {
  const mp_view view = mp_view_of(&one), other_view = mp_view_of(&other);
  if (view.turn == 0 || other_view.turn == 0)
    return false;
  if (mp_segment_meets(one.b, one.c, &other, other_view) ||
      mp_segment_meets(other.b, other.c, &one, view))
    return true;
  return !share_a_corner && (mp_segment_meets(one.a, one.b, &other, other_view) ||
                             mp_segment_meets(one.c, one.a, &other, other_view) ||
                             mp_segment_meets(other.a, other.b, &one, view) ||
                             mp_segment_meets(other.c, other.a, &one, view));
}

// Faces that share an edge are narrow within 16 degrees of each other, and folded within 1. TetGen
// refuses the tightest folds, and below 15 degrees version 1.6 swaps edges onto others and fails.
typedef enum { MP_APART, MP_NARROW, MP_FOLDED, MP_CROSSED } mp_contact;

// For triangles that start at the corners which they do not share.
MP_INLINE mp_contact mp_contact_at_edge(const mp_triangle *one, const mp_triangle *other) {
  const double narrow = 0.924, folded = 0.9997; // Squared cosines.
  const mp_vec normal = mp_triangle_normal(one), other_normal = mp_triangle_normal(other);
  const double along =
      mp_vec_dot(normal, other_normal) * (mp_vec_equals(one->b, other->b) ? 1 : -1);
  const double flat = mp_vec_norm2(normal) * mp_vec_norm2(other_normal);
  return !(along > 0 && along * along > narrow * flat) ? MP_APART
         : along * along > folded * flat               ? MP_FOLDED
                                                       : MP_NARROW;
}

// `view` is that of the first face, which must have an area. Most pairs are apart in it already.
MP_INLINE mp_contact mp_contact_of(const mp_face *face, mp_view view, const mp_face *other_face) {
  const int shared = mp_shared_corners(face, other_face);
  if (shared == 7)
    return MP_CROSSED;
  const mp_triangle one = mp_start_at_odd_corner(face, shared);
  const mp_triangle other =
      mp_start_at_odd_corner(other_face, shared ? mp_shared_corners(other_face, face) : 0);
  const mp_flat_triangle flat = mp_flatten_triangle(&one, view.axis),
                         other_flat = mp_flatten_triangle(&other, view.axis);
  if (shared & (shared - 1)) {
    if (mp_turn(other_flat.a, flat.b, flat.c) == view.turn &&
        mp_side(one.a, one.b, one.c, other.a) == 0 && mp_view_of(&other).turn != 0)
      return MP_CROSSED;
    return mp_contact_at_edge(&one, &other);
  }
  if (shared) {
    if (mp_wedges_are_apart(&flat, view.turn, &other_flat))
      return MP_APART;
  } else {
    if (mp_an_edge_separates(&flat, view.turn, &other_flat))
      return MP_APART;
    const int turn = mp_turn(other_flat.a, other_flat.b, other_flat.c);
    if (turn != 0 && mp_an_edge_separates(&other_flat, turn, &flat))
      return MP_APART;
  }
  return mp_edges_meet(one, other, shared) ? MP_CROSSED : MP_APART;
}

MP_OUT_OF_LINE mp_contact mp_contact_of_any(mp_face face, mp_face other) {
  const mp_triangle one = mp_triangle_of_face(&face), two = mp_triangle_of_face(&other);
  const mp_view view = mp_view_of(&one);
  return view.turn != 0 && mp_view_of(&two).turn != 0 ? mp_contact_of(&face, view, &other)
                                                      : MP_APART;
}
