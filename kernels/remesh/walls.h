// Whether a new wall or line keeps to the input's.
//
// Its corners lie on the background. So the background strays from it only by leaving a slab round
// the triangle, or a tube round the segment, and those crossings can be found exactly.
#pragma once

#include "kernels/remesh/background.h"

// Whether a segment, given by its ends' barycentric coordinates, passes through the triangle.
MP_INLINE bool mp_passes_through(const double from[4], const double to[4]) {
  double first = 0, last = 1;
  for (int side = 0; side < 3; side++) {
    const double a = from[side] - 1e-3, b = to[side] - 1e-3; // A steep neighbour does not count.
    if (a < 0 && b < 0)
      return false;
    if (a < 0)
      first = MP_MAX(first, a / (a - b));
    if (b < 0)
      last = MP_MIN(last, a / (a - b));
  }
  return first <= last;
}

// Whether the other triangle, whose corners have these heights over a level, crosses it above this
// one.
MP_INLINE bool mp_crosses_level(const mp_site corners[4], const mp_site other[4],
                                const double heights[3]) {
  double ends[2][4];
  int found = 0;
  MP_UNROLLED
  for (int from = 0; from < 3; from++) {
    const int to = (from + 1) % 3;
    if ((heights[from] > 0) == (heights[to] > 0))
      continue;
    const mp_vec step = mp_vec_scale(heights[from] / (heights[from] - heights[to]),
                                     mp_vec_sub(other[to].point, other[from].point));
    mp_weights_in(corners, 2, mp_vec_add(other[from].point, step), ends[found++ > 0]);
  }
  return found == 2 && mp_passes_through(ends[0], ends[1]);
}

MP_INLINE bool mp_leaves_slab(const mp_site corners[4], mp_vec normal, const mp_site other[4],
                              double limit) {
  double heights[3];
  for (int at = 0; at < 3; at++)
    heights[at] = mp_vec_dot(normal, mp_vec_sub(other[at].point, corners[0].point));
  for (int sign = -1; sign <= 1; sign += 2) {
    const double over[3] = {sign * heights[0] - limit, sign * heights[1] - limit,
                            sign * heights[2] - limit};
    if (mp_crosses_level(corners, other, over))
      return true;
  }
  return false;
}

MP_INLINE bool mp_leaves_tube(const mp_site corners[4], const mp_site other[4], double limit) {
  const mp_vec axis = mp_vec_sub(corners[1].point, corners[0].point);
  const mp_vec from = mp_vec_sub(other[0].point, corners[0].point),
               step = mp_vec_sub(other[1].point, other[0].point);
  const double square = mp_vec_norm2(axis), start = mp_vec_dot(from, axis) / square,
               pace = mp_vec_dot(step, axis) / square;
  if (MP_MAX(start, start + pace) < 1e-3 || MP_MIN(start, start + pace) > 1 - 1e-3)
    return false;
  bool is_outside[2];
  for (int end = 0; end < 2; end++) {
    const double along = start + end * pace, inside = MP_MIN(MP_MAX(along, 0), 1);
    const mp_vec point =
        mp_vec_add(from, mp_vec_scale(inside == along ? end : (inside - start) / pace, step));
    is_outside[end] = mp_vec_norm2(mp_vec_sub(point, mp_vec_scale(inside, axis))) > limit * limit;
  }
  return is_outside[0] != is_outside[1];
}

// A triangle's normal or a segment's direction, of unit length or none.
MP_INLINE mp_vec mp_bearing_of(const mp_site corners[4], int dimension) {
  return mp_vec_normalize(dimension == 2 ? mp_normal_of(corners)
                                         : mp_vec_sub(corners[1].point, corners[0].point));
}

MP_INLINE bool mp_strays(const mp_background *background, const mp_simplex *cell,
                         const mp_site corners[4], mp_vec bearing, double limit) {
  const int dimension = mp_dimension_of(cell);
  const mp_box box = mp_box_of_corners(corners);
  mp_cell_walk walk = mp_cells_in(background, dimension, cell->label, mp_box_around(&box, limit));
  mp_site other[4];
  for (mp_lid at = 0; mp_next_cell(background, &walk, &at, other);) {
    if (dimension == 1 ? !mp_leaves_tube(corners, other, limit)
                       : !mp_leaves_slab(corners, bearing, other, limit))
      continue;
    // What faces the other way is the far side of something thin.
    if (!(cell->label & MP_IS_ORIENTED) || mp_vec_dot(mp_normal_of(other), bearing) >= 0)
      return true;
  }
  return false;
}

// Whether a cell that has turned still lies along the background.
MP_INLINE bool mp_lies_along(const mp_background *background, const mp_simplex *cell,
                             const mp_site corners[4], mp_vec bearing, double turn, double limit) {
  const int dimension = mp_dimension_of(cell);
  const mp_vec centre = mp_centre_of(corners, dimension);
  const mp_place place = mp_find_closest(background, dimension, cell->label, centre);
  if (place.cell < 0 || mp_vec_norm2(mp_vec_sub(place.point, centre)) > limit * limit)
    return false;
  mp_site other[4];
  mp_background_corners(background->points, &background->of_dimension[dimension].cells[place.cell],
                        other);
  const double cosine = mp_vec_dot(bearing, mp_bearing_of(other, dimension));
  return cell->label & MP_IS_ORIENTED ? cosine > 0.3 : fabs(cosine) > 0.3 && turn >= 0;
}

// Whether a triangle or line may take these corners, within `limit` of the input.
MP_INLINE bool mp_keeps_shape(const mp_background *background, const mp_simplex *cell,
                              const mp_site before[4], const mp_site after[4], double limit) {
  const int dimension = mp_dimension_of(cell);
  const mp_vec bearing = mp_bearing_of(after, dimension);
  const double turn = mp_vec_dot(bearing, mp_bearing_of(before, dimension));
  if (!(cell->label & MP_IS_CURVED))
    return turn > 1 - 1e-4;
  return (turn > 0.95 || mp_lies_along(background, cell, after, bearing, turn, limit)) &&
         !mp_strays(background, cell, after, bearing, limit);
}
