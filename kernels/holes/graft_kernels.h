// Where the new rows of caps get their values: from the rims.
#pragma once

#include "kernels/holes/caps_kernels.h"
#include "kernels/mesh/resample_kernels.h"

// So that a long rim does not take quadratic time, only so many of its points are looked at.
MP_INLINE mp_lid mp_rim_step(const mp_hole *hole) {
  return 1 + hole->count / 1024;
}

// In steps from the hole's first. With `part` 0.5, the middles of the edges count instead.
MP_INLINE mp_lid mp_nearest_on_rim(const mp_rim_point *rim, const mp_hole *hole, mp_vec point,
                                   double part) {
  mp_lid nearest = 0;
  double least = (double)INFINITY;
  for (mp_lid at = 0; at < hole->count; at += mp_rim_step(hole)) {
    const mp_vec from = rim[hole->first + at].point,
                 edge = mp_vec_sub(rim[mp_rim_row(hole, at + 1)].point, from);
    const double square =
        mp_vec_norm2(mp_vec_add(mp_vec_sub(from, point), mp_vec_scale(part, edge)));
    nearest = square < least ? at : nearest;
    least = fmin(square, least);
  }
  return nearest;
}

typedef struct {
  const mp_cap_vertex *verts;
  uint64_t *keys;
} mp_key_by_hole_args;

MP_KERNEL(mp_key_by_hole, vert) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no kernel runs after a failure.
  a->keys[vert] = (uint64_t)a->verts[vert].hole;
}

typedef struct {
  const mp_cap_vertex *verts;
  const mp_lid *hole_to_cell;
  bool is_float32;
  double *points;
  mp_lid *vert_to_cell;
} mp_read_cap_verts_args;

MP_KERNEL(mp_read_cap_verts, vert) {
  mp_vec_put(a->points, vert, mp_as_stored(a->verts[vert].point, a->is_float32));
  a->vert_to_cell[vert] = a->hole_to_cell[a->verts[vert].hole];
}

typedef struct {
  const mp_rim_point *rim;
  mp_gid *verts;
} mp_read_rim_verts_args;

MP_KERNEL(mp_read_rim_verts, point) {
  a->verts[point] = a->rim[point].vert;
}

typedef struct {
  mp_caps caps;
  const mp_hole *holes;
  const mp_lid *hole_to_cell;
  mp_lid *triangle_to_cell;
  mp_gid *sources;
} mp_read_cap_triangles_args;

// A triangle's source is the face on the nearest edge of the rim.
MP_KERNEL(mp_read_cap_triangles, triangle) {
  const mp_lid row = a->caps.verts[mp_cap_corner(&a->caps, triangle, 0)].hole;
  mp_vec sum = mp_vec_of(0, 0, 0);
  for (int corner = 0; corner < 3; corner++)
    sum = mp_vec_add(sum, a->caps.verts[mp_cap_corner(&a->caps, triangle, corner)].point);
  a->triangle_to_cell[triangle] = a->hole_to_cell[row];
  a->sources[triangle] =
      a->caps
          .rim[a->holes[row].first +
               mp_nearest_on_rim(a->caps.rim, &a->holes[row], mp_vec_scale(1.0 / 3, sum), 0.5)]
          .cell;
}

enum { MP_MOST_RIM_SOURCES = 48 };

// The tangent of half the angle between two ways.
MP_INLINE double mp_half_tangent(mp_vec one, mp_vec other) {
  const double lengths = mp_vec_norm(one) * mp_vec_norm(other);
  return mp_vec_norm(mp_vec_cross(one, other)) /
         fmax(lengths + mp_vec_dot(one, other), 1e-12 * lengths);
}

typedef struct {
  const mp_rim_point *rim;
  const mp_hole *holes;
  const mp_cap_vertex *verts;
  mp_stencils stencils; // Of MP_MOST_RIM_SOURCES rim points each.
} mp_weigh_rim_points_args;

// Floater's mean value coordinates, over rim points that lie at least 10 degrees apart as the
// vertex sees them. They are never negative, and in a flat and convex hole they keep a linear
// field.
MP_KERNEL(mp_weigh_rim_points, vert) {
  const mp_vec point = a->verts[vert].point;
  const mp_hole *hole = &a->holes[a->verts[vert].hole];
  const mp_lid start = mp_nearest_on_rim(a->rim, hole, point, 0);
  mp_lid *rows = a->stencils.rows + MP_MOST_RIM_SOURCES * vert;
  double *weights = a->stencils.weights + MP_MOST_RIM_SOURCES * vert;
  for (int at = 0; at < MP_MOST_RIM_SOURCES; at++) {
    rows[at] = hole->first + start;
    weights[at] = 0;
  }
  int count = 1;
  for (mp_lid steps = 1; steps < hole->count && count < MP_MOST_RIM_SOURCES;
       steps += mp_rim_step(hole)) {
    const mp_lid next = mp_rim_row(hole, start + steps);
    if (mp_half_tangent(mp_vec_sub(a->rim[rows[count - 1]].point, point),
                        mp_vec_sub(a->rim[next].point, point)) > 0.087)
      rows[count++] = next;
  }
  double sum = 0;
  for (int at = 0; at < count; at++) {
    const mp_vec way = mp_vec_sub(a->rim[rows[at]].point, point);
    weights[at] =
        (mp_half_tangent(mp_vec_sub(a->rim[rows[(at + count - 1) % count]].point, point), way) +
         mp_half_tangent(way, mp_vec_sub(a->rim[rows[(at + 1) % count]].point, point))) /
        mp_vec_norm(way);
    sum += weights[at];
  }
  for (int at = 0; at < count; at++)
    weights[at] = sum > 0 && sum < (double)INFINITY ? weights[at] / sum : 0;
  a->stencils.nearest[vert] = rows[0];
}

typedef struct {
  const mp_hole *holes;
  mp_stored_field of_rim;
  bool are_bits; // Of node sets; or else a marker's values.
  void *of_holes;
} mp_find_common_marks_args;

// What all of a hole's rim has, or else 0.
MP_KERNEL(mp_find_common_marks, at) {
  const int width = a->of_rim.components;
  const mp_hole *hole = &a->holes[at / width];
  uint64_t common =
      mp_stored_bits(a->of_rim.values, (int64_t)hole->first * width + at % width, a->of_rim.bytes);
  for (int64_t point = hole->first; point < hole->first + hole->count; point++) {
    const uint64_t bits =
        mp_stored_bits(a->of_rim.values, point * width + at % width, a->of_rim.bytes);
    common = a->are_bits ? common & bits : common == bits ? common : 0;
  }
  mp_store_bits(a->of_holes, at, a->of_rim.bytes, common);
}

typedef struct {
  const mp_cap_vertex *verts;
  mp_lid *holes;
} mp_read_holes_of_verts_args;

MP_KERNEL(mp_read_holes_of_verts, vert) {
  a->holes[vert] = a->verts[vert].hole;
}
