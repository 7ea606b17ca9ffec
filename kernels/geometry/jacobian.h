// The corners of cells, and the scaled Jacobian as VTK defines it.
#pragma once

#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

#define MP_SQRT_2 1.4142135623730951
#define MP_TWO_OVER_SQRT_3 1.1547005383792517

// A corner is a vertex and then its neighbours, in right-handed order. A simplex needs only one.
typedef struct {
  int8_t count, verts[8][4];
} mp_corner_list;

enum {
  MP_TET_CORNERS,
  MP_HEX_CORNERS,
  MP_WEDGE_CORNERS,
  MP_PYRAMID_CORNERS,
  MP_TRIANGLE_CORNERS,
  MP_QUAD_CORNERS,
  MP_NO_CORNERS
};

// clang-format off
MP_TABLE mp_corner_list mp_corner_lists[] = {
  {1, {{0, 1, 2, 3}}},
  {8, {{0, 1, 3, 4}, {1, 2, 0, 5}, {2, 3, 1, 6}, {3, 0, 2, 7},
       {4, 7, 5, 0}, {5, 4, 6, 1}, {6, 5, 7, 2}, {7, 6, 4, 3}}},
  {6, {{0, 1, 2, 3}, {1, 2, 0, 4}, {2, 0, 1, 5}, {3, 5, 4, 0}, {4, 3, 5, 1}, {5, 4, 3, 2}}},
  {4, {{0, 1, 3, 4}, {1, 2, 0, 4}, {2, 3, 1, 4}, {3, 0, 2, 4}}},
  {1, {{0, 1, 2, -1}}},
  {4, {{0, 1, 3, -1}, {1, 2, 0, -1}, {2, 3, 1, -1}, {3, 0, 2, -1}}},
  {0, {{0}}},
};
// clang-format on

// The map from an ideal corner to a real one. Its determinant is the corner's times the factor, and
// its squared norm a weighted sum of the squared distances between the corner's four points.
typedef struct {
  double volume_factor, weights[4][4];
} mp_ideal_corner;

// clang-format off
#define MP_THIRDS (2.0 / 3)
MP_TABLE mp_ideal_corner mp_ideal_corners[] = {
  {MP_SQRT_2, {{0, .5, .5, .5}, {.5, 0, .5, .5}, {.5, .5, 0, .5}, {.5, .5, .5, 0}}},
  {1, {{0, 1, 1, 1}, {1, 0, 0, 0}, {1, 0, 0, 0}, {1, 0, 0, 0}}},
  {MP_TWO_OVER_SQRT_3, {{0, MP_THIRDS, MP_THIRDS, 1}, {MP_THIRDS, 0, MP_THIRDS, 0},
                        {MP_THIRDS, MP_THIRDS, 0, 0}, {1, 0, 0, 0}}},
  {MP_SQRT_2, {{0, 1, 1, 0}, {1, 0, -.5, 1}, {1, -.5, 0, 1}, {0, 1, 1, 0}}},
  {MP_TWO_OVER_SQRT_3, {{0, MP_THIRDS, MP_THIRDS, 0}, {MP_THIRDS, 0, MP_THIRDS, 0},
                        {MP_THIRDS, MP_THIRDS, 0, 0}, {0, 0, 0, 0}}},
  {1, {{0, 1, 1, 0}, {1, 0, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, 0}}},
};
// clang-format on

MP_INLINE int mp_corner_kind(int type, int corners) {
  if (mp_type_is_solid(type))
    return type == MP_TET ? MP_TET_CORNERS : MP_HEX_CORNERS + type - MP_HEX;
  if (!mp_type_is_polygon(type) || corners > 4)
    return MP_NO_CORNERS;
  return corners == 3 ? MP_TRIANGLE_CORNERS : MP_QUAD_CORNERS;
}

// Copies a corner from the table. Where a hex repeats a vertex to stand for a wedge, the edge of
// zero length is replaced by the next edge from its far end. False if a vertex still repeats.
MP_INLINE bool mp_unfold_corner(int kind, int at, const mp_lid *verts, int8_t corner[4]) {
  memcpy(corner, mp_corner_lists[kind].verts[at], 4);
  for (int edge = 1; kind == MP_HEX_CORNERS && edge < 4; edge++) {
    const int8_t *twin = mp_corner_lists[kind].verts[corner[edge]];
    const mp_lid known[3] = {verts[corner[0]], verts[corner[1 + edge % 3]],
                             verts[corner[1 + (edge + 1) % 3]]};
    for (int next = 1; verts[corner[edge]] == known[0] && next < 4; next++)
      if (!mp_list_holds(known, 3, verts[twin[next]]))
        corner[edge] = twin[next];
  }
  bool repeats = false;
  for (int edge = 1; edge < 4 && corner[edge] >= 0; edge++)
    for (int earlier = 0; earlier < edge; earlier++)
      repeats |= verts[corner[edge]] == verts[corner[earlier]];
  return !repeats;
}

MP_INLINE double mp_over_root(double value, double square) {
  return square > 0 && square < (double)INFINITY ? value / sqrt(square) : 0;
}

MP_INLINE double mp_scaled_volume(mp_vec a, mp_vec b, mp_vec c) {
  return mp_over_root(mp_vec_dot(mp_vec_cross(a, b), c),
                      mp_vec_norm2(a) * mp_vec_norm2(b) * mp_vec_norm2(c));
}

MP_INLINE double mp_tet_jacobian(mp_vec a, mp_vec b, mp_vec c) {
  const double aa = mp_vec_norm2(a), bb = mp_vec_norm2(b), cc = mp_vec_norm2(c);
  const double ab = mp_vec_norm2(mp_vec_sub(a, b)), bc = mp_vec_norm2(mp_vec_sub(b, c)),
               ca = mp_vec_norm2(mp_vec_sub(c, a));
  return mp_over_root(
      MP_SQRT_2 * mp_vec_dot(mp_vec_cross(a, b), c),
      MP_MAX(MP_MAX(aa * bb * cc, aa * ab * ca), MP_MAX(bb * ab * bc, cc * bc * ca)));
}

MP_INLINE double mp_triangle_jacobian(mp_vec a, mp_vec b, mp_vec up) {
  const double aa = mp_vec_norm2(a), bb = mp_vec_norm2(b), ab = mp_vec_norm2(mp_vec_sub(a, b));
  const mp_vec normal = mp_vec_cross(a, b);
  const double value =
      mp_over_root(MP_TWO_OVER_SQRT_3 * mp_vec_norm(normal), MP_MAX(aa * bb, ab * MP_MAX(aa, bb)));
  return mp_vec_dot(normal, up) > 0 ? value : 0 - value;
}

// The three axes that join the centres of opposite faces, four times as long.
MP_INLINE void mp_hex_axes(const double *points, const mp_lid *verts, mp_vec axes[3]) {
  axes[0] = axes[1] = axes[2] = mp_vec_of(0, 0, 0);
  for (int corner = 1; corner < 8; corner++) {
    const mp_vec offset = mp_vec_sub(mp_vec_at(points, verts[corner]), mp_vec_at(points, verts[0]));
    const int is_high[3] = {(corner ^ corner >> 1) & 1, corner >> 1 & 1, corner >> 2};
    for (int axis = 0; axis < 3; axis++)
      axes[axis] = is_high[axis] ? mp_vec_add(axes[axis], offset) : mp_vec_sub(axes[axis], offset);
  }
}

MP_INLINE double mp_hex_centre_jacobian(const double *points, const mp_lid *verts) {
  mp_vec axes[3];
  mp_hex_axes(points, verts, axes);
  return mp_scaled_volume(axes[0], axes[1], axes[2]);
}

// The orientation against which a cell's quality is measured.
typedef struct {
  double sign;  // -1 if it is listed mirrored.
  mp_vec up;    // For a polygon: the unit normal that it should have.
  bool unfolds; // Use mp_unfold_corner. Otherwise a corner that repeats a vertex has quality 0.
} mp_cell_frame;

MP_INLINE double mp_corner_jacobian(int kind, const int8_t *corner, const mp_lid *verts,
                                    const double *points, const mp_cell_frame *frame) {
  const mp_vec apex = mp_vec_at(points, verts[corner[0]]);
  const mp_vec a = mp_vec_sub(mp_vec_at(points, verts[corner[1]]), apex),
               b = mp_vec_sub(mp_vec_at(points, verts[corner[2]]), apex);
  if (kind == MP_TRIANGLE_CORNERS)
    return frame->sign * mp_triangle_jacobian(a, b, frame->up);
  const mp_vec c =
      corner[3] < 0 ? frame->up : mp_vec_sub(mp_vec_at(points, verts[corner[3]]), apex);
  if (kind == MP_TET_CORNERS || kind == MP_PYRAMID_CORNERS)
    return frame->sign * mp_tet_jacobian(a, b, c);
  return frame->sign * mp_scaled_volume(a, b, c);
}

// `kind` must not be MP_NO_CORNERS. An inverted or collapsed cell gets 0 or less.
MP_INLINE double mp_scaled_jacobian(int kind, const mp_lid *verts, const double *points,
                                    const mp_cell_frame *frame) {
  if (kind == MP_QUAD_CORNERS &&
      mp_vec_equals(mp_vec_at(points, verts[2]), mp_vec_at(points, verts[3])))
    kind = MP_TRIANGLE_CORNERS;
  const mp_corner_list *list = &mp_corner_lists[kind];
  double least = kind == MP_HEX_CORNERS ? frame->sign * mp_hex_centre_jacobian(points, verts) : 2;
  for (int at = 0; at < list->count; at++) {
    int8_t unfolded[4];
    const bool unfolds = list->count > 1 && frame->unfolds;
    if (unfolds && !mp_unfold_corner(kind, at, verts, unfolded))
      continue;
    const double value =
        mp_corner_jacobian(kind, unfolds ? unfolded : list->verts[at], verts, points, frame);
    least = MP_MIN(least, value);
  }
  if (kind == MP_PYRAMID_CORNERS) {
    least *= MP_SQRT_2;
    return least <= 0 ? 0 : least < 1 ? least : 2 - least;
  }
  return least == 2 ? 0 : kind == MP_WEDGE_CORNERS ? MP_TWO_OVER_SQRT_3 * least : least;
}

// What is needed to find the frame of each of a mesh's cells.
typedef struct {
  mp_cells cells;
  const int32_t *is_mirrored; // May be NULL.
  bool is_volume;
  int flat_axis; // A planar mesh's normal axis; below 0 for a volume or a curved surface.
} mp_quality_context;

// A polygon on a curved surface should face as it does in `points`.
MP_INLINE mp_cell_frame mp_cell_frame_of(const mp_quality_context *context, int64_t cell,
                                         const double *points, bool unfolds) {
  mp_cell_frame frame = {context->is_mirrored && context->is_mirrored[cell] ? -1.0 : 1.0,
                         mp_axis(context->flat_axis), unfolds};
  if (context->flat_axis < 0 && mp_type_is_polygon(context->cells.types[cell]))
    frame.up = mp_vec_normalize(mp_polygon_normal(points, mp_cell_verts(&context->cells, cell),
                                                  mp_ragged_length(&context->cells.layout, cell)));
  return frame;
}

MP_INLINE int mp_kind_of(const mp_cells *cells, int64_t cell) {
  return mp_corner_kind(cells->types[cell], mp_ragged_length(&cells->layout, cell));
}

// Whether the cell has the mesh's own dimension, unlike a tagged facet or line.
MP_INLINE bool mp_has_quality(const mp_quality_context *context, int64_t cell) {
  const int type = context->cells.types[cell];
  return context->is_volume ? mp_type_is_solid(type) : mp_type_is_polygon(type);
}
