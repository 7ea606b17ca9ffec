// Cutting strips into triangles, and quads and polygons by clipping ears.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

typedef struct {
  mp_cells cells;
  mp_type_set cut_types;
  int32_t *counts;
} mp_count_triangles_args;

MP_KERNEL(mp_count_triangles, cell) {
  a->counts[cell] = a->cut_types & MP_TYPE_BIT(a->cells.types[cell])
                        ? mp_ragged_length(&a->cells.layout, cell) - 2
                        : 1;
}

typedef struct {
  mp_cells cells;
  mp_type_set cut_types;
  const mp_lid *new_to_old;
  int32_t *lengths;
  uint8_t *types;
} mp_measure_triangulated_args;

MP_KERNEL(mp_measure_triangulated, row) {
  const mp_lid cell = a->new_to_old[row];
  const bool is_cut = (a->cut_types & MP_TYPE_BIT(a->cells.types[cell])) != 0;
  a->lengths[row] = is_cut ? 3 : mp_ragged_length(&a->cells.layout, cell);
  a->types[row] = is_cut ? (uint8_t)MP_TRIANGLE : a->cells.types[cell];
}

typedef struct {
  const double *points;
  mp_vec normal;
} mp_polygon_frame;

// Positive if the triangle has the orientation of the polygon.
MP_INLINE double mp_winding(const mp_polygon_frame *frame, mp_lid a, mp_lid b, mp_lid c) {
  const mp_lid verts[3] = {a, b, c};
  return mp_vec_dot(frame->normal, mp_polygon_normal(frame->points, verts, 3));
}

MP_INLINE bool mp_is_ear(const mp_polygon_frame *frame, const mp_lid *ring, int count, int tip,
                         bool is_convex) {
  const mp_lid before = ring[(tip + count - 1) % count], after = ring[(tip + 1) % count];
  if (!(mp_winding(frame, before, ring[tip], after) > 0))
    return false;
  for (int at = 0; !is_convex && at < count; at++)
    if (ring[at] != before && ring[at] != ring[tip] && ring[at] != after &&
        mp_winding(frame, before, ring[tip], ring[at]) >= 0 &&
        mp_winding(frame, ring[tip], after, ring[at]) >= 0 &&
        mp_winding(frame, after, before, ring[at]) >= 0)
      return false;
  return true;
}

// The ear to clip from a quad, 0 or 1: it maximises the smaller triangle's area over diagonal^2.
MP_INLINE int mp_best_quad_tip(const mp_polygon_frame *frame, const mp_lid *ring) {
  double merits[2];
  for (int tip = 0; tip < 2; tip++) {
    const mp_lid before = ring[(tip + 3) % 4], after = ring[tip + 1];
    const double square =
        mp_vec_norm2(mp_vec_sub(mp_vec_at(frame->points, before), mp_vec_at(frame->points, after)));
    merits[tip] = square > 0 ? fmin(mp_winding(frame, before, ring[tip], after),
                                    mp_winding(frame, after, ring[tip + 2], before)) /
                                   square
                             : -(double)INFINITY;
  }
  return merits[1] >= merits[0];
}

typedef struct {
  mp_cells cells; // Their corners are overwritten.
  const double *points;
  const mp_lid *old_to_new;
  mp_cells cut;
} mp_triangulate_args;

// Cuts each polygon by ear clipping, and copies any other cell.
MP_KERNEL(mp_triangulate, cell) {
  mp_lid *ring = a->cells.corner_to_vert + mp_ragged_start(&a->cells.layout, cell);
  mp_lid *out = a->cut.corner_to_vert + mp_ragged_start(&a->cut.layout, a->old_to_new[cell]);
  int count = mp_ragged_length(&a->cells.layout, cell);
  if (mp_type_is_polygon(a->cells.types[cell])) {
    const mp_polygon_frame frame = {a->points, mp_polygon_normal(a->points, ring, count)};
    bool is_convex = true;
    for (int at = 0; at < count; at++)
      is_convex &= mp_winding(&frame, ring[at], ring[(at + 1) % count], ring[(at + 2) % count]) > 0;
    // Skipping a vertex after each ear keeps the triangles from forming one thin fan.
    for (int tip = 1; count > 3; tip = (tip + 1) % --count) {
      for (int tried = 0; tried < count && !mp_is_ear(&frame, ring, count, tip, is_convex); tried++)
        tip = (tip + 1) % count;
      tip = count == 4 ? mp_best_quad_tip(&frame, ring) : tip;
      for (int at = 0; at < 3; at++)
        *out++ = ring[(tip + count - 1 + at) % count];
      for (int at = tip; at < count - 1; at++)
        ring[at] = ring[at + 1];
    }
  }
  for (int at = 0; at < count; at++)
    out[at] = ring[at];
}

typedef struct {
  mp_cells old;
  const mp_lid *old_to_new, *new_to_old;
  mp_cells cut;
} mp_cut_strips_args;

MP_KERNEL(mp_cut_strips, cell) {
  const mp_lid parent = a->new_to_old[cell];
  const int length = mp_ragged_length(&a->cut.layout, cell);
  const int64_t child = cell - a->old_to_new[parent];
  const mp_lid *from = mp_cell_verts(&a->old, parent) + child;
  mp_lid *to = a->cut.corner_to_vert + mp_ragged_start(&a->cut.layout, cell);
  for (int corner = 0; corner < length; corner++) // Every second triangle runs the other way.
    to[corner] = from[child % 2 && corner < 2 ? 1 - corner : corner];
}
