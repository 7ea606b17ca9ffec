// Where in a linear cell a point is. Every such cell is the image of part of the unit cube under a
// map that is linear along each axis. A pyramid is a hex whose top is one point.
#pragma once

#include "kernels/math/vec.h"
#include "kernels/mesh/cell_types.h"

enum { MP_MOST_CORNERS = 8 };

// The corners' weights at these reference coordinates.
MP_INLINE void mp_weigh_corners(int type, mp_vec at, double weights[MP_MOST_CORNERS]) {
  const bool is_square = type == MP_QUAD || type == MP_HEX || type == MP_PYRAMID;
  const double base[4] = {is_square ? (1 - at.x) * (1 - at.y)
                                    : 1 - at.x - at.y - (type == MP_TET ? at.z : 0),
                          is_square ? at.x * (1 - at.y) : at.x, is_square ? at.x * at.y : at.y,
                          is_square ? (1 - at.x) * at.y : at.z};
  const int ring = type == MP_WEDGE ? 3 : 4;
  for (int corner = 0; corner < MP_MOST_CORNERS; corner++)
    weights[corner] = 0;
  for (int corner = 0; corner < ring; corner++) {
    weights[corner] = type >= MP_HEX ? (1 - at.z) * base[corner] : base[corner];
    weights[ring + corner] = type == MP_HEX || type == MP_WEDGE ? at.z * base[corner] : 0;
  }
  if (type == MP_PYRAMID)
    weights[4] = at.z;
}

// The factors of x, y, z and of their products, as seen from the first corner.
typedef struct {
  mp_vec x, y, z, xy, xz, yz, xyz;
} mp_trilinear_map;

MP_INLINE mp_trilinear_map mp_trilinear_map_of(int type, const mp_lid *verts,
                                               const double *points) {
  const mp_vec origin = mp_vec_at(points, verts[0]), zero = mp_vec_of(0, 0, 0);
  mp_vec p[MP_MOST_CORNERS] = {{0, 0, 0}};
  for (int corner = 1; corner < MP_MOST_CORNERS; corner++)
    p[corner] = corner < mp_shape_of(type).corners
                    ? mp_vec_sub(mp_vec_at(points, verts[corner]), origin)
                : type == MP_PYRAMID ? p[4]
                                     : zero;
  mp_trilinear_map map = {p[1], p[2], p[3], zero, zero, zero, zero};
  if (type == MP_WEDGE) {
    map.xz = mp_vec_sub(mp_vec_sub(p[4], p[3]), p[1]);
    map.yz = mp_vec_sub(mp_vec_sub(p[5], p[3]), p[2]);
  } else if (type == MP_QUAD || type >= MP_HEX) {
    map.y = p[3];
    map.z = p[4];
    map.xy = mp_vec_sub(mp_vec_sub(p[2], p[1]), p[3]);
  }
  if (type == MP_HEX || type == MP_PYRAMID) {
    map.xz = mp_vec_sub(mp_vec_sub(p[5], p[4]), p[1]);
    map.yz = mp_vec_sub(mp_vec_sub(p[7], p[4]), p[3]);
    map.xyz = mp_vec_sub(mp_vec_sub(mp_vec_sub(p[6], p[5]), mp_vec_sub(p[7], p[4])), map.xy);
  }
  return map;
}

// Gives the three derivatives too.
MP_INLINE mp_vec mp_map_reference(const mp_trilinear_map *map, mp_vec at, mp_vec tangents[3]) {
  const mp_vec xy = mp_vec_add(map->xy, mp_vec_scale(at.z, map->xyz)),
               y = mp_vec_add(map->y, mp_vec_scale(at.z, map->yz));
  tangents[0] = mp_vec_add(mp_vec_add(map->x, mp_vec_scale(at.z, map->xz)), mp_vec_scale(at.y, xy));
  tangents[1] = mp_vec_add(y, mp_vec_scale(at.x, xy));
  tangents[2] = mp_vec_add(mp_vec_add(map->z, mp_vec_scale(at.y, map->yz)),
                           mp_vec_scale(at.x, mp_vec_add(map->xz, mp_vec_scale(at.y, map->xyz))));
  return mp_vec_add(mp_vec_add(mp_vec_scale(at.x, tangents[0]), mp_vec_scale(at.y, y)),
                    mp_vec_scale(at.z, map->z));
}

// The change of reference coordinates that takes a cell with these tangents nearest to `miss`.
MP_INLINE mp_vec mp_reference_step(int dimension, const mp_vec tangents[3], mp_vec miss) {
  const mp_vec normal = mp_vec_cross(tangents[0], tangents[1]),
               up = dimension == 3 ? tangents[2] : normal;
  const double size = dimension == 1 ? mp_vec_norm2(tangents[0]) : mp_vec_dot(normal, up);
  if (!(fabs(size) > 1e-290))
    return mp_vec_of(0, 0, 0);
  if (dimension == 1)
    return mp_vec_of(mp_vec_dot(miss, tangents[0]) / size, 0, 0);
  return mp_vec_scale(1 / size, mp_vec_of(mp_vec_dot(miss, mp_vec_cross(tangents[1], up)),
                                          mp_vec_dot(miss, mp_vec_cross(up, tangents[0])),
                                          dimension == 3 ? mp_vec_dot(miss, normal) : 0));
}

MP_INLINE double mp_between_0_and_1(double value) {
  return value > 0 ? MP_MIN(value, 1) : 0;
}

MP_INLINE mp_vec mp_clamp_reference(int type, mp_vec at) {
  const mp_vec in =
      mp_vec_of(mp_between_0_and_1(at.x), mp_between_0_and_1(at.y), mp_between_0_and_1(at.z));
  const double sum = type == MP_TET                            ? in.x + in.y + in.z
                     : type == MP_TRIANGLE || type == MP_WEDGE ? in.x + in.y
                                                               : 0;
  return sum > 1 ? mp_vec_of(in.x / sum, in.y / sum, type == MP_TET ? in.z / sum : in.z) : in;
}

// Newton's method, of which a simplex needs one step.
MP_OUT_OF_LINE mp_vec mp_invert_trilinear_map(int type, const mp_trilinear_map *map,
                                              mp_vec offset) {
  enum { MOST_STEPS = 24 };
  const int dimension = mp_type_dimension(type);
  mp_vec at = mp_vec_of(0.4, dimension > 1 ? 0.4 : 0, dimension > 2 ? 0.4 : 0), tangents[3];
  for (int step = 0; step < MOST_STEPS; step++) {
    const mp_vec miss = mp_vec_sub(offset, mp_map_reference(map, at, tangents));
    const mp_vec change = mp_reference_step(dimension, tangents, miss);
    const double length = mp_vec_norm2(change);
    const bool is_simplex = type == MP_LINE || type == MP_TRIANGLE;
    at = mp_vec_add(at, length > 1 && !is_simplex ? mp_vec_normalize(change) : change);
    if (is_simplex || !(length > 1e-20) || mp_vec_norm2(at) > 25)
      break;
  }
  return at;
}

// Finds a place in the cell at or near the point. Returns the square of their distance, which is 0
// within a solid.
MP_INLINE double mp_place_in_cell(int type, const mp_lid *verts, const double *points, mp_vec point,
                                  mp_vec *at) {
  const mp_vec origin = mp_vec_at(points, verts[0]), offset = mp_vec_sub(point, origin);
  mp_vec tangents[3];
  if (type == MP_TET) {
    for (int edge = 0; edge < 3; edge++)
      tangents[edge] = mp_vec_sub(mp_vec_at(points, verts[edge + 1]), origin);
    const mp_vec found = mp_reference_step(3, tangents, offset);
    *at = mp_clamp_reference(MP_TET, found);
    if (mp_vec_equals(*at, found) && mp_vec_norm2(found) > 0)
      return 0;
    return mp_vec_norm2(
        mp_vec_sub(mp_vec_sub(offset, mp_vec_scale(at->x, tangents[0])),
                   mp_vec_add(mp_vec_scale(at->y, tangents[1]), mp_vec_scale(at->z, tangents[2]))));
  }
  const mp_trilinear_map map = mp_trilinear_map_of(type, verts, points);
  *at = mp_clamp_reference(type, mp_invert_trilinear_map(type, &map, offset));
  return mp_vec_norm2(mp_vec_sub(offset, mp_map_reference(&map, *at, tangents)));
}
