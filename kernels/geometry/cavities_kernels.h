// How many hulls lie round each hull, by rays. A hull is a part that is closed, or nearly.
#pragma once

#include "kernels/array/combine_kernels.h"
#include "kernels/geometry/crossings_kernels.h"
#include "kernels/mesh/cells.h"

enum { MP_RAY_DIRECTIONS = 6 }; // Up and down each axis.

typedef struct {
  mp_vec origin;
  mp_gid part;
  int64_t direction;
} mp_ray;

MP_INLINE int mp_sense_of_ray(int64_t direction) {
  return direction % 2 ? -1 : 1;
}

typedef struct {
  mp_cells cells;
  const double *points;
  const int32_t *signs; // As mp_vote_outward gives them.
  const mp_gid *parts;  // For each cell, its part's global label.
} mp_hulls;

MP_INLINE mp_vec mp_polygon_centre(const mp_cells *cells, int64_t cell, const double *points) {
  const int corners = mp_ragged_length(&cells->layout, cell);
  mp_vec sum = mp_vec_of(0, 0, 0);
  for (int corner = 0; corner < corners; corner++)
    sum = mp_vec_add(sum, mp_vec_at(points, mp_cell_verts(cells, cell)[corner]));
  return mp_vec_scale(1.0 / corners, sum);
}

typedef struct {
  mp_hulls hulls;
  int direction;
  int64_t *keys;
} mp_key_extremes_args;

// The cell that lies furthest in the direction has the lowest key.
MP_KERNEL(mp_key_extremes, cell) {
  const double along =
      mp_sense_of_ray(a->direction) *
      mp_vec_along(mp_polygon_centre(&a->hulls.cells, cell, a->hulls.points), a->direction / 2);
  a->keys[cell] = a->hulls.signs[cell] ? (int64_t)(mp_ordered_bits_of(0 - along) >> 2) : MP_HIGHEST;
}

typedef struct {
  const mp_lid *cell_to_part;
  const int64_t *least;
  mp_row_ids ids;
  int64_t *keys;
  int32_t *is_least;
} mp_keep_least_keys_args;

// Flags the cells with their part's least key, and gives them their ids as the next keys.
MP_KERNEL(mp_keep_least_keys, cell) {
  a->is_least[cell] =
      a->keys[cell] != MP_HIGHEST && a->keys[cell] == a->least[a->cell_to_part[cell]];
  a->keys[cell] = a->is_least[cell] ? mp_row_id(&a->ids, (mp_lid)cell) : MP_HIGHEST;
}

typedef struct {
  mp_hulls hulls;
  int direction;
  double reach;
  const mp_lid *ray_to_cell;
  mp_ray *rays;
  mp_box *boxes;
} mp_aim_rays_args;

// A ray starts just inside its hull, and so also enters any other that lies against that.
MP_KERNEL(mp_aim_rays, at) {
  const mp_cells *cells = &a->hulls.cells;
  const mp_lid cell = a->ray_to_cell[at];
  const double size = sqrt(mp_vec_norm(mp_polygon_normal(
      a->hulls.points, mp_cell_verts(cells, cell), mp_ragged_length(&cells->layout, cell))));
  const mp_vec way = mp_vec_scale(mp_sense_of_ray(a->direction), mp_axis(a->direction / 2));
  const mp_ray ray = {
      mp_vec_sub(mp_polygon_centre(cells, cell, a->hulls.points), mp_vec_scale(1e-3 * size, way)),
      a->hulls.parts[cell], a->direction};
  const mp_vec end = mp_vec_add(ray.origin, mp_vec_scale(a->reach, way));
  const mp_box box = {mp_lower_of(ray.origin, end), mp_upper_of(ray.origin, end)};
  a->rays[at] = ray;
  a->boxes[at] = box;
}

// As mp_turn, but never 0: a point on the line is perturbed symbolically, alike for all lines.
MP_INLINE int mp_strict_turn(mp_flat_point from, mp_flat_point to, mp_flat_point point) {
  const int turn = mp_turn(from, to, point);
  return turn != 0 ? turn : from.y != to.y ? mp_sign_of(from.y - to.y) : mp_sign_of(to.x - from.x);
}

// 1 if the ray passes through the triangle along its normal, -1 if against, and 0 if it misses.
MP_INLINE int mp_ray_passes(const mp_ray *ray, const mp_triangle *triangle) {
  const int axis = (int)(ray->direction / 2);
  const mp_flat_triangle flat = mp_flatten_triangle(triangle, axis);
  const mp_flat_point point = mp_flatten(ray->origin, axis);
  const int turn = mp_strict_turn(flat.a, flat.b, point),
            along = turn * mp_sense_of_ray(ray->direction);
  return turn == mp_strict_turn(flat.b, flat.c, point) &&
                 turn == mp_strict_turn(flat.c, flat.a, point) &&
                 mp_side(triangle->a, triangle->b, triangle->c, ray->origin) == -along
             ? along
             : 0;
}

typedef struct {
  mp_hulls hulls;
  const mp_lid *corners, *triangle_to_cell;
  mp_box_tree tree;
  const mp_ray *rays;
  const mp_box *boxes;
  int64_t *depths;
} mp_cast_rays_args;

// Counts the other hulls that a ray leaves, less those that it enters.
MP_KERNEL(mp_cast_rays, at) {
  const double *points = a->hulls.points;
  int64_t depth = 0;
  mp_box_walk walk = mp_walk_from_root(&a->tree, &a->boxes[at]);
  for (mp_lid met; mp_walk_to_next(&a->tree, &walk, &met);) {
    const mp_lid cell = a->triangle_to_cell[met], *verts = a->corners + 3 * (int64_t)met;
    const mp_triangle triangle = {mp_vec_at(points, verts[0]), mp_vec_at(points, verts[1]),
                                  mp_vec_at(points, verts[2])};
    if (a->hulls.parts[cell] != a->rays[at].part)
      depth += a->hulls.signs[cell] * mp_ray_passes(&a->rays[at], &triangle);
  }
  a->depths[at] = depth;
}

typedef struct {
  const mp_lid *ray_to_cell;
  const int64_t *of_rays;
  int64_t *depths;
} mp_lower_depths_args;

MP_KERNEL(mp_lower_depths, ray) {
  int64_t *depth = &a->depths[a->ray_to_cell[ray]];
  *depth = MP_MIN(*depth, MP_MAX(a->of_rays[ray], 0));
}

typedef struct {
  const mp_lid *cell_to_part;
  const int64_t *depths;
  int64_t *votes;
} mp_reverse_odd_votes_args;

MP_KERNEL(mp_reverse_odd_votes, cell) {
  const int64_t depth = a->depths[a->cell_to_part[cell]];
  if (depth != MP_HIGHEST && depth % 2)
    a->votes[cell] = -a->votes[cell];
}
