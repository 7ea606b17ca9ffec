// Whether a mesh's periodic sides match as declared.
#pragma once

#include "kernels/geometry/orbits_kernels.h"

typedef struct {
  mp_image_queries queries;
  const mp_lid *asked;
  const mp_hit *hits;
  double *returns;
} mp_list_returns_args;

// Where the inverse map takes the point that is closest to each image.
MP_KERNEL(mp_list_returns, at) {
  mp_vec_put(a->returns, at,
             mp_periodic_image(&a->queries.periodicity,
                               mp_direction_of(&a->queries, a->asked[at]) ^ 1, a->hits[at].point));
}

typedef struct {
  mp_image_queries queries;
  const mp_lid *asked;
  const mp_hit *hits, *returns, *on_outline;
  int64_t *misses; // For each point, a bit for each direction.
} mp_find_misses_args;

// An image misses if it has no match, though it lies on the outline, or near a point whose own
// image comes back to it.
MP_KERNEL(mp_find_misses, at) {
  const mp_side_points *side = &a->queries.side;
  const mp_lid point = a->asked[at] / a->queries.directions;
  const mp_vec own = mp_vec_at(side->points, point);
  const double reach = mp_reach_of(side, point), gap = sqrt(a->hits[at].square);
  const bool is_near_miss = gap < side->spacings[point] / 2 &&
                            mp_vec_equals(a->returns[at].point, own) &&
                            !mp_vec_equals(a->hits[at].point, own);
  if (gap > reach && (is_near_miss || sqrt(a->on_outline[at].square) <= reach))
    mp_atomic_or((uint64_t *)&a->misses[point],
                 (uint64_t)1 << mp_direction_of(&a->queries, a->asked[at]));
}

typedef struct {
  mp_image_queries queries;
  const mp_lid *asked, *point_to_vert;
  const int32_t *matches;
  int64_t *directions; // For each vertex, a bit for each in which it has a match.
} mp_note_matches_args;

// Returns the directions in which any vertex has a match.
MP_REDUCER(mp_note_matches, MP_OP_OR, at) {
  const uint64_t bit = (uint64_t)a->matches[at] << mp_direction_of(&a->queries, a->asked[at]);
  mp_atomic_or((uint64_t *)&a->directions[a->point_to_vert[a->asked[at] / a->queries.directions]],
               bit);
  return bit;
}

typedef struct {
  mp_cells sides;
  const double *points;
  const int64_t *directions;
  mp_periodicity periodicity;
} mp_find_crossed_sides_args;

// The directions that take a whole face or edge onto another, and cross it. One that only slides a
// wall along itself makes no periodic side.
MP_REDUCER(mp_find_crossed_sides, MP_OP_OR, side) {
  const mp_lid *verts = mp_cell_verts(&a->sides, side);
  const int corners = mp_ragged_length(&a->sides.layout, side);
  uint64_t matched = UINT64_MAX, crossed = 0;
  mp_vec centre = mp_vec_of(0, 0, 0);
  for (int corner = 0; corner < corners; corner++) {
    matched &= (uint64_t)a->directions[verts[corner]];
    centre = mp_vec_add(centre, mp_vec_scale(1.0 / corners, mp_vec_at(a->points, verts[corner])));
  }
  const mp_vec shape = mp_vec_normalize(
      corners > 2 ? mp_polygon_normal(a->points, verts, corners)
                  : mp_vec_sub(mp_vec_at(a->points, verts[1]), mp_vec_at(a->points, verts[0])));
  for (int map = 0; map < a->periodicity.count; map++) {
    const mp_vec shift = a->periodicity.maps[map].shift;
    const mp_vec way = mp_vec_normalize(
        mp_vec_norm2(shift) > 0
            ? shift
            : mp_vec_cross(a->periodicity.axis, mp_from_axis(&a->periodicity, centre)));
    const double across =
        corners > 2 ? fabs(mp_vec_dot(shape, way)) : mp_vec_norm(mp_vec_cross(shape, way));
    crossed |= (uint64_t)(across > 0.1) << 2 * map;
  }
  return matched & crossed;
}

typedef struct {
  const int64_t *bits;
  uint64_t wanted;
  bool by_vert, wants_absence;
  const mp_lid *point_to_vert;
  mp_row_ids ids;
} mp_find_first_with_bits_args;

MP_REDUCER(mp_find_first_with_bits, MP_OP_MIN, point) {
  const mp_lid vert = a->point_to_vert[point];
  const bool has = ((uint64_t)a->bits[a->by_vert ? vert : point] & a->wanted) != 0;
  return has != a->wants_absence ? (uint64_t)mp_row_id(&a->ids, vert) : MP_NOTHING;
}

typedef struct {
  const double *points;
  int axis;
  mp_row_ids ids;
  mp_gid id;
} mp_coordinate_at_id_args;

MP_REDUCER(mp_coordinate_at_id, MP_OP_OR, vert) {
  return mp_row_id(&a->ids, (mp_lid)vert) == a->id ? mp_bits_of(a->points[3 * vert + a->axis]) : 0;
}

typedef struct {
  const int64_t *kept, *sizes;
} mp_count_widowed_args;

MP_REDUCER(mp_count_widowed, MP_OP_SUM, orbit) {
  return a->kept[orbit] < a->sizes[orbit] ? (uint64_t)a->kept[orbit] : 0;
}
