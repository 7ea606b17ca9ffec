// Points that are each other's periodic images, and moving such vertices alike.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/bvh.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/periodicity.h"
#include "kernels/topology/weld_kernels.h"

typedef struct {
  mp_cells cells;
  const double *points;
  const int64_t *marks;
  int64_t *square_bits;
} mp_find_shortest_edges_args;

// For each marked vertex, the least squared length of its edges, leaving out those of length 0.
MP_KERNEL(mp_find_shortest_edges, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int type = a->cells.types[cell], corners = mp_ragged_length(&a->cells.layout, cell);
  for (int corner = 0; corner < corners; corner++)
    for (int edge = 0; a->marks[verts[corner]] && edge < mp_corner_valence(type, corner); edge++) {
      const mp_lid other = verts[mp_corner_neighbour(type, corners, corner, edge)];
      const double square = mp_vec_norm2(
          mp_vec_sub(mp_vec_at(a->points, other), mp_vec_at(a->points, verts[corner])));
      if (square > 0)
        mp_atomic_lower(&a->square_bits[verts[corner]], (int64_t)mp_bits_of(square));
    }
}

// Points that may have images.
typedef struct {
  mp_lid count;
  double *points;
  double *spacings; // About how far each is from the next.
  double tolerance;
  mp_box box; // Of all ranks' points.
} mp_side_points;

MP_INLINE double mp_reach_of(const mp_side_points *side, int64_t point) {
  return MP_MIN(side->tolerance, 0.1 * side->spacings[point]);
}

typedef struct {
  const int64_t *square_bits;
  const mp_lid *point_to_vert;
  double *spacings;
} mp_take_spacings_args;

MP_KERNEL(mp_take_spacings, point) {
  a->spacings[point] = sqrt(mp_real_of((uint64_t)a->square_bits[a->point_to_vert[point]]));
}

typedef struct {
  const double *points;
  mp_triangle *triangles;
} mp_make_point_triangles_args;

MP_KERNEL(mp_make_point_triangles, at) {
  const mp_vec point = mp_vec_at(a->points, at);
  const mp_triangle triangle = {point, point, point};
  a->triangles[at] = triangle;
}

// A query is a point and a direction, numbered point by point.
typedef struct {
  mp_side_points side;
  mp_periodicity periodicity;
  int directions; // For each point: only the maps, or their inverses too.
} mp_image_queries;

MP_INLINE int mp_direction_of(const mp_image_queries *queries, int64_t query) {
  return (int)(query % queries->directions) *
         (2 * queries->periodicity.count / queries->directions);
}

MP_INLINE mp_vec mp_image_of(const mp_image_queries *queries, int64_t query) {
  return mp_periodic_image(&queries->periodicity, mp_direction_of(queries, query),
                           mp_vec_at(queries->side.points, query / queries->directions));
}

typedef struct {
  mp_image_queries queries;
  int32_t *is_asked;
} mp_flag_images_in_box_args;

MP_KERNEL(mp_flag_images_in_box, query) {
  const mp_side_points *side = &a->queries.side;
  const mp_vec image = mp_image_of(&a->queries, query);
  const double margin = side->spacings[query / a->queries.directions] / 2;
  bool is_inside = true;
  for (int axis = 0; axis < 3; axis++)
    is_inside &= mp_vec_along(image, axis) >= mp_vec_along(side->box.low, axis) - margin &&
                 mp_vec_along(image, axis) <= mp_vec_along(side->box.high, axis) + margin;
  a->is_asked[query] = is_inside;
}

typedef struct {
  mp_image_queries queries;
  const mp_lid *asked;
  double *images;
} mp_list_images_args;

MP_KERNEL(mp_list_images, at) {
  mp_vec_put(a->images, at, mp_image_of(&a->queries, a->asked[at]));
}

typedef struct {
  mp_image_queries queries;
  const mp_lid *asked;
  const mp_hit *hits;
  int32_t *matches;
} mp_flag_matches_args;

MP_KERNEL(mp_flag_matches, at) {
  a->matches[at] = sqrt(a->hits[at].square) <=
                   mp_reach_of(&a->queries.side, a->asked[at] / a->queries.directions);
}

typedef struct {
  const mp_lid *match_to_asked, *asked;
  int directions;
  const mp_hit *hits;
  mp_lid *match_to_point;
  double *positions;
} mp_list_matches_args;

MP_KERNEL(mp_list_matches, match) {
  a->match_to_point[match] = a->asked[a->match_to_asked[match]] / a->directions;
  mp_vec_put(a->positions, match, a->hits[a->match_to_asked[match]].point);
}

typedef struct {
  const double *points;
  mp_bins bins;
  const mp_lid *first_others; // Of each point, among the other bins.
  double *first_bins, *other_bins;
} mp_list_bins_args;

// Writes the bins that each point touches as positions, which near points then share.
MP_KERNEL(mp_list_bins, point) {
  double places[3][2];
  const int crossings = mp_bins_touched(&a->bins, a->points + 3 * point, places);
  int64_t other = a->first_others[point];
  for (int steps = 0; steps < 8; steps++)
    if (!(steps & ~crossings))
      mp_vec_put(steps ? a->other_bins : a->first_bins, steps ? other++ : point,
                 mp_vec_of(places[0][steps & 1], places[1][steps >> 1 & 1], places[2][steps >> 2]));
}

typedef struct {
  const double *points;
  mp_bins bins;
  int32_t *counts;
} mp_count_other_bins_args;

MP_KERNEL(mp_count_other_bins, point) {
  a->counts[point] = mp_bins_count(&a->bins, a->points + 3 * point) - 1;
}

typedef struct {
  const double *spacings;
} mp_least_spacing_args;

MP_REDUCER(mp_least_spacing, MP_OP_MIN, point) {
  return mp_bits_of(a->spacings[point]);
}

typedef struct {
  mp_lid points;
  const mp_lid *match_to_point;
  mp_lid *parents;
} mp_plant_orbits_args;

// A forest of the points themselves, the first copies of their positions, and those of their
// matches.
MP_KERNEL(mp_plant_orbits, entry) {
  a->parents[entry] = entry < 2 * (int64_t)a->points
                          ? (mp_lid)(entry % a->points)
                          : a->match_to_point[entry - 2 * (int64_t)a->points];
}

typedef struct {
  const int64_t *sizes;
  int32_t *is_member;
} mp_flag_company_args;

MP_KERNEL(mp_flag_company, point) {
  a->is_member[point] |= a->sizes[point] > 1;
}

typedef struct {
  const mp_lid *member_to_row;
  const int32_t *flags;
  int64_t *counts;
} mp_read_member_flags_args;

MP_KERNEL(mp_read_member_flags, member) {
  a->counts[member] = a->flags[a->member_to_row[member]] != 0;
}

typedef struct {
  const mp_lid *member_to_row;
  const int64_t *counts;
  int32_t *flags;
} mp_raise_member_flags_args;

MP_KERNEL(mp_raise_member_flags, member) {
  if (a->counts[member] > 0)
    a->flags[a->member_to_row[member]] = 1;
}

// Moves are summed in fixed point, each in its vertex's frame; the fourth number counts them.
enum { MP_MOVE_SUMS = 4 };

typedef struct {
  mp_periodicity periodicity;
  double tolerance, scale;
  const mp_lid *member_to_vert, *member_to_orbit;
  const double *start;
  double *points;
  int64_t *sums;
} mp_tied_moves;

typedef struct {
  mp_tied_moves moves;
  const int32_t *is_heard; // NULL for all members.
} mp_sum_moves_args;

MP_KERNEL(mp_sum_moves, member) {
  const mp_tied_moves *moves = &a->moves;
  if (a->is_heard && !a->is_heard[member])
    return;
  const mp_lid vert = moves->member_to_vert[member];
  const mp_vec start = mp_vec_at(moves->start, vert);
  const mp_periodic_frame frame =
      mp_periodic_frame_at(&moves->periodicity, start, moves->tolerance);
  const mp_vec move = mp_into_frame(&frame, mp_vec_sub(mp_vec_at(moves->points, vert), start));
  int64_t *sums = moves->sums + MP_MOVE_SUMS * (int64_t)moves->member_to_orbit[member];
  for (int axis = 0; axis < 3; axis++) {
    const double scaled = moves->scale * mp_vec_along(move, axis);
    mp_atomic_add_wide(&sums[axis], fabs(scaled) < 0x1p58 ? (int64_t)scaled : 0);
  }
  mp_atomic_add_wide(&sums[3], 1);
}

typedef struct {
  mp_tied_moves moves;
  double *means;
} mp_average_moves_args;

MP_KERNEL(mp_average_moves, orbit) {
  const int64_t *sums = a->moves.sums + MP_MOVE_SUMS * orbit;
  const mp_vec sum = mp_vec_of((double)sums[0], (double)sums[1], (double)sums[2]);
  mp_vec_put(a->means, orbit, mp_vec_scale(1 / (a->moves.scale * (double)MP_MAX(sums[3], 1)), sum));
}

typedef struct {
  mp_tied_moves moves;
  const double *means;
  int32_t *has_moved; // May be NULL.
} mp_take_mean_moves_args;

MP_KERNEL(mp_take_mean_moves, member) {
  const mp_tied_moves *moves = &a->moves;
  const mp_lid vert = moves->member_to_vert[member];
  const mp_vec start = mp_vec_at(moves->start, vert);
  const mp_vec mean = mp_vec_at(a->means, moves->member_to_orbit[member]);
  const mp_periodic_frame frame =
      mp_periodic_frame_at(&moves->periodicity, start, moves->tolerance);
  const mp_vec point =
      mp_vec_norm2(mean) > 0 ? mp_vec_add(start, mp_out_of_frame(&frame, mean)) : start;
  if (a->has_moved && !mp_vec_equals(point, mp_vec_at(moves->points, vert)))
    a->has_moved[vert] = 1;
  mp_vec_put(moves->points, vert, point);
}
