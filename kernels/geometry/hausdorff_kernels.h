// Showing that all of a triangle, a piece, lies near a surface; and cutting up those for which that
// fails. A piece whose last two corners are equal is a segment.
#pragma once

#include "kernels/geometry/box_tree_kernels.h"

MP_INLINE mp_vec mp_centroid_of(const mp_triangle *piece) {
  const mp_vec sum = mp_vec_add(mp_vec_sub(piece->b, piece->a), mp_vec_sub(piece->c, piece->a));
  return mp_vec_add(piece->a,
                    mp_vec_scale(mp_vec_equals(piece->b, piece->c) ? 0.25 : 1.0 / 3, sum));
}

MP_INLINE double mp_radius_about(const mp_triangle *piece, mp_vec centre) {
  return sqrt(fmax(mp_vec_norm2(mp_vec_sub(piece->a, centre)),
                   fmax(mp_vec_norm2(mp_vec_sub(piece->b, centre)),
                        mp_vec_norm2(mp_vec_sub(piece->c, centre)))));
}

typedef struct {
  const mp_triangle *pieces;
  double *centres;
} mp_centre_pieces_args;

MP_KERNEL(mp_centre_pieces, at) {
  mp_vec_put(a->centres, at, mp_centroid_of(&a->pieces[at]));
}

typedef struct {
  const mp_triangle *pieces;
  const double *distances; // Of their centroids.
  double limit;
  int32_t *is_open;
} mp_flag_open_pieces_args;

// A distance grows no faster than the way from the centroid.
MP_KERNEL(mp_flag_open_pieces, at) {
  const mp_triangle *piece = &a->pieces[at];
  a->is_open[at] = a->distances[at] + mp_radius_about(piece, mp_centroid_of(piece)) > a->limit;
}

// The distance to one triangle is convex, and so is largest at a corner of the piece.
MP_INLINE bool mp_is_near_triangle(const mp_triangle *piece, const mp_triangle *triangle,
                                   double limit) {
  for (int corner = 0; corner < 3; corner++) {
    mp_hit hit = {piece->a, limit * limit};
    mp_search_triangle(&hit, corner == 0 ? piece->a : corner == 1 ? piece->b : piece->c, triangle);
    if (!(hit.square < limit * limit))
      return false;
  }
  return true;
}

// Coordinates in which a piece, drawn in by a margin, has the corners (0, 0), (1, 0) and (0, 1),
// and the slab round it the heights from -1 to 1. All of the piece is within `limit` of whatever
// covers that.
typedef struct {
  mp_vec origin, axes[3];
  bool exists;
} mp_slab;

MP_INLINE mp_slab mp_slab_of(const mp_triangle *piece, double limit) {
  const double margin = 0.14 * limit, height = 0.99 * limit;
  const mp_vec centre = mp_centroid_of(piece);
  const double scale = fmax(1 - margin / mp_radius_about(piece, centre), 0.25);
  const mp_vec one = mp_vec_scale(scale, mp_vec_sub(piece->b, piece->a)),
               other = mp_vec_scale(scale, mp_vec_sub(piece->c, piece->a)),
               normal = mp_vec_cross(one, other);
  const double square = mp_vec_norm2(normal);
  const mp_slab slab = {mp_vec_add(centre, mp_vec_scale(scale, mp_vec_sub(piece->a, centre))),
                        {mp_vec_scale(1 / square, mp_vec_cross(other, normal)),
                         mp_vec_scale(1 / square, mp_vec_cross(normal, one)),
                         mp_vec_scale(1 / (height * sqrt(square)), normal)},
                        square > 1e-16 * mp_vec_norm2(one) * mp_vec_norm2(other)};
  return slab;
}

MP_INLINE mp_vec mp_into_slab(const mp_slab *slab, mp_vec point) {
  const mp_vec offset = mp_vec_sub(point, slab->origin);
  return mp_vec_of(mp_vec_dot(offset, slab->axes[0]), mp_vec_dot(offset, slab->axes[1]),
                   mp_vec_dot(offset, slab->axes[2]));
}

enum { MP_SLAB_WALLS = 5, MP_MOST_CLIPPED = 3 + MP_SLAB_WALLS };

// Positive inside.
MP_INLINE double mp_depth_in_slab(mp_vec point, int wall) {
  return wall == 0   ? point.x
         : wall == 1 ? point.y
         : wall == 2 ? 1 - point.x - point.y
         : wall == 3 ? 1 - point.z
                     : 1 + point.z;
}

MP_INLINE int mp_walls_passed(mp_vec point) {
  int walls = 0;
  for (int wall = 0; wall < MP_SLAB_WALLS; wall++)
    walls |= (mp_depth_in_slab(point, wall) < 0) << wall;
  return walls;
}

// Sutherland and Hodgman's clipping. Returns the corners that are left.
MP_INLINE int mp_clip_to_wall(const mp_vec *ring, int count, int wall, mp_vec *clipped) {
  int kept = 0;
  for (int at = 0, last = count - 1; at < count && kept < MP_MOST_CLIPPED; last = at++) {
    const double from = mp_depth_in_slab(ring[last], wall), to = mp_depth_in_slab(ring[at], wall);
    if ((from < 0) != (to < 0))
      clipped[kept++] = mp_vec_add(
          ring[last], mp_vec_scale(from / (from - to), mp_vec_sub(ring[at], ring[last])));
    if (to >= 0 && kept < MP_MOST_CLIPPED)
      clipped[kept++] = ring[at];
  }
  return kept;
}

// The share of the slab's floor that a triangle covers within it, and that share's two first
// moments. All are 1 for the whole floor, and negative for a triangle that faces down.
MP_INLINE mp_vec mp_cover_by(const mp_slab *slab, const mp_triangle *triangle) {
  mp_vec rings[2][MP_MOST_CLIPPED];
  rings[0][0] = mp_into_slab(slab, triangle->a);
  rings[0][1] = mp_into_slab(slab, triangle->b);
  rings[0][2] = mp_into_slab(slab, triangle->c);
  const int first = mp_walls_passed(rings[0][0]), second = mp_walls_passed(rings[0][1]),
            third = mp_walls_passed(rings[0][2]);
  int count = first & second & third ? 0 : 3, side = 0;
  for (int wall = 0; wall < MP_SLAB_WALLS && count > 0; wall++)
    if ((first | second | third) >> wall & 1) {
      count = mp_clip_to_wall(rings[side], count, wall, rings[!side]);
      side = !side;
    }
  mp_vec sums = mp_vec_of(0, 0, 0);
  for (int at = 0, last = count - 1; at < count; last = at++) {
    const mp_vec from = rings[side][last], to = rings[side][at];
    sums = mp_vec_add(sums, mp_vec_scale(from.x * to.y - from.y * to.x,
                                         mp_vec_of(1, from.x + to.x, from.y + to.y)));
  }
  return sums;
}

// What each rank's triangles add: whether one is near enough alone, and in fixed point the cover by
// those that face up and by those that face down.
enum { MP_NEAR_ONE, MP_COVER_UP, MP_COVER_DOWN = 4, MP_EVIDENCE = 7 };
#define MP_WHOLE_COVER 0x1p44

// The cover is whole if it has the moments of one or more layers, and none is likely to by chance.
MP_INLINE bool mp_covers_wholly(const int64_t *sums) {
  const double layers = floor((double)sums[0] / MP_WHOLE_COVER + 0.5);
  bool is_whole = layers >= 1;
  for (int at = 0; at < 3; at++)
    is_whole &= fabs((double)sums[at] / MP_WHOLE_COVER - layers) < 1e-9;
  return is_whole;
}

typedef struct {
  mp_box_tree tree;
  const mp_triangle *surface;
  const mp_triangle *pieces;
  double limit;
  int64_t *evidence;
} mp_gather_evidence_args;

// It gives up on a piece that has very many triangles near it. Its parts will have fewer.
MP_LARGE_KERNEL(mp_gather_evidence, at) {
  enum { MOST_TRIANGLES = 2048 };
  const mp_triangle piece = a->pieces[at];
  const mp_box own = mp_triangle_bounds(&piece), near = mp_box_around(&own, a->limit);
  const mp_box inside_out = {own.high, own.low}, core = mp_box_around(&inside_out, a->limit);
  const mp_slab slab = mp_slab_of(&piece, a->limit);
  int64_t found[MP_EVIDENCE] = {0, 0, 0, 0, 0, 0, 0};
  const mp_box query = slab.exists ? near : core;
  mp_box_walk walk = mp_walk_from_root(&a->tree, &query);
  mp_lid next;
  for (int seen = 0;
       seen < MOST_TRIANGLES && !found[MP_NEAR_ONE] && mp_walk_to_next(&a->tree, &walk, &next);
       seen++) {
    const mp_triangle *triangle = &a->surface[next];
    const mp_box bounds = mp_triangle_bounds(triangle);
    found[MP_NEAR_ONE] |=
        mp_boxes_meet(&core, &bounds) && mp_is_near_triangle(&piece, triangle, a->limit);
    const mp_vec cover = slab.exists ? mp_cover_by(&slab, triangle) : mp_vec_of(0, 0, 0);
    for (int term = 0; term < 3 && fabs(cover.x) < 2; term++) {
      const int64_t fixed = (int64_t)(MP_WHOLE_COVER * mp_vec_along(cover, term));
      found[MP_COVER_UP + term] += cover.x > 0 ? fixed : 0;
      found[MP_COVER_DOWN + term] -= cover.x > 0 ? 0 : fixed;
    }
  }
  for (int term = 0; term < MP_EVIDENCE; term++)
    a->evidence[MP_EVIDENCE * at + term] = found[term];
}

typedef struct {
  const int64_t *evidence;
  int32_t *is_open;
} mp_flag_unproven_args;

MP_KERNEL(mp_flag_unproven, at) {
  const int64_t *found = a->evidence + MP_EVIDENCE * at;
  a->is_open[at] = !found[MP_NEAR_ONE] && !mp_covers_wholly(found + MP_COVER_UP) &&
                   !mp_covers_wholly(found + MP_COVER_DOWN);
}

typedef struct {
  const mp_triangle *pieces;
  double thin; // A piece that is no higher goes on as its longest edge.
  mp_triangle *halves;
} mp_halve_pieces_args;

// Cuts each across its longest edge.
MP_KERNEL(mp_halve_pieces, at) {
  const mp_triangle *piece = &a->pieces[at];
  const double ab = mp_vec_norm2(mp_vec_sub(piece->a, piece->b)),
               bc = mp_vec_norm2(mp_vec_sub(piece->b, piece->c)),
               ca = mp_vec_norm2(mp_vec_sub(piece->c, piece->a)), longest = fmax(ab, fmax(bc, ca));
  const mp_vec from = ab == longest   ? piece->a
                      : bc == longest ? piece->b
                                      : piece->c,
               to = ab == longest   ? piece->b
                    : bc == longest ? piece->c
                                    : piece->a,
               apex = ab == longest   ? piece->c
                      : bc == longest ? piece->a
                                      : piece->b;
  const mp_vec edge = mp_vec_sub(to, from), middle = mp_vec_add(from, mp_vec_scale(0.5, edge));
  const bool is_thin =
      mp_vec_norm2(mp_vec_cross(edge, mp_vec_sub(apex, from))) <= a->thin * a->thin * longest;
  const mp_triangle first = {from, middle, is_thin ? middle : apex},
                    second = {middle, to, is_thin ? to : apex};
  a->halves[2 * at] = first;
  a->halves[2 * at + 1] = second;
}
