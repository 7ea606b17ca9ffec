// The scaled Jacobian of each cell, and the other measures of a cell's own shape.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/jacobian.h"
#include "kernels/geometry/quadratic.h"
#include "kernels/math/powers.h"
#include "kernels/math/trig.h"

// Ten bins of equal width up to 1, then two counts.
enum { MP_QUALITY_BINS = 10, MP_INVERTED_BIN = MP_QUALITY_BINS, MP_MIRRORED_BIN, MP_ALL_BINS };

typedef struct {
  mp_quality_context context;
  const double *points;
  double *qualities;
  int32_t *is_counted;
  uint16_t *bins; // A bit for each bin that the cell is in.
} mp_measure_quality_args;

MP_INLINE double mp_quality_in_frame(const mp_measure_quality_args *a, const mp_cells *curved,
                                     int64_t cell, const mp_cell_frame *frame) {
  const mp_cells *cells = &a->context.cells;
  const double straight =
      mp_scaled_jacobian(mp_kind_of(cells, cell), mp_cell_verts(cells, cell), a->points, frame);
  return curved ? mp_quadratic_jacobian(curved, cell, a->points, frame, straight) : straight;
}

// A cell's quality and bin. A mirrored solid keeps its negative quality, as a solver sees it.
MP_INLINE void mp_score_cell(const mp_measure_quality_args *a, const mp_cells *curved,
                             int64_t cell) {
  const int kind = mp_kind_of(&a->context.cells, cell);
  a->is_counted[cell] = kind != MP_NO_CORNERS && mp_has_quality(&a->context, cell);
  a->bins[cell] = 0;
  a->qualities[cell] = mp_real_of(MP_NOTHING);
  if (kind == MP_NO_CORNERS)
    return;
  mp_cell_frame frame = mp_cell_frame_of(&a->context, cell, a->points, false);
  double quality = mp_quality_in_frame(a, curved, cell, &frame);
  int bins = quality > 0
                 ? 1 << MP_MIN((int)(quality * (double)MP_QUALITY_BINS), MP_QUALITY_BINS - 1)
                 : 1 << MP_INVERTED_BIN;
  if (frame.sign < 0 && a->context.is_volume) {
    frame.sign = 1;
    const double as_listed = mp_quality_in_frame(a, curved, cell, &frame);
    bins = quality > 0 ? 1 << MP_MIRRORED_BIN : bins;
    quality = MP_MIN(quality, as_listed);
  }
  a->qualities[cell] = quality + 0.0;
  a->bins[cell] = (uint16_t)(a->is_counted[cell] ? bins : 0);
}

MP_KERNEL(mp_measure_quality, cell) {
  mp_score_cell(a, NULL, cell);
}

typedef struct {
  mp_measure_quality_args of_corners;
  mp_cells cells;
} mp_measure_curved_quality_args;

MP_KERNEL(mp_measure_curved_quality, cell) {
  mp_score_cell(&a->of_corners, &a->cells, cell);
}

typedef struct {
  const uint16_t *bins;
  int bin;
} mp_count_bin_args;

MP_REDUCER(mp_count_bin, MP_OP_SUM, cell) {
  return a->bins[cell] >> a->bin & 1;
}

// A cursor over the cells in order of quality, then id.
typedef struct {
  const double *qualities;
  const int32_t *is_counted;
  mp_row_ids ids;
  uint64_t last_quality; // As ordered bits. Only the cells after this one count.
  mp_gid last_id;
} mp_ranking;

typedef struct {
  mp_ranking ranking;
  uint64_t quality;
} mp_next_worst_args;

// With `quality` MP_NOTHING, finds the next quality; otherwise the next id of that quality.
MP_REDUCER(mp_next_worst, MP_OP_MIN, cell) {
  const mp_ranking *ranking = &a->ranking;
  const uint64_t quality = mp_ordered_bits_of(ranking->qualities[cell]);
  const mp_gid id = mp_row_id(&ranking->ids, (mp_lid)cell);
  if (!ranking->is_counted[cell] || quality < ranking->last_quality ||
      (quality == ranking->last_quality && id <= ranking->last_id))
    return MP_NOTHING;
  return a->quality == MP_NOTHING ? quality : a->quality == quality ? (uint64_t)id : MP_NOTHING;
}

typedef enum {
  MP_SCALED_JACOBIAN,
  MP_MEAN_RATIO,
  MP_MIN_ANGLE,
  MP_ASPECT_RATIO,
  MP_NON_ORTHOGONALITY,
  MP_SKEWNESS,
  MP_QUALITY_MEASURES
} mp_quality_measure;

// A corner's points from its apex. A polygon's has a fourth above it.
MP_INLINE void mp_corner_edges(const int8_t *corner, const mp_lid *verts, const double *points,
                               mp_vec up, mp_vec edges[4]) {
  for (int at = 0; at < 4; at++)
    edges[at] = corner[at] < 0 ? up
                               : mp_vec_sub(mp_vec_at(points, verts[corner[at]]),
                                            mp_vec_at(points, verts[corner[0]]));
}

MP_INLINE double mp_corner_mean_ratio(int kind, const mp_vec edges[4], double sign) {
  const mp_ideal_corner *ideal = &mp_ideal_corners[kind];
  const double determinant =
      sign * ideal->volume_factor * mp_vec_dot(mp_vec_cross(edges[1], edges[2]), edges[3]);
  double square = 0;
  for (int to = 1; to < 4; to++)
    for (int from = 0; from < to; from++)
      square += ideal->weights[from][to] * mp_vec_norm2(mp_vec_sub(edges[to], edges[from]));
  if (!(square > 0))
    return 0;
  return kind >= MP_TRIANGLE_CORNERS
             ? 2 * determinant / square
             : (determinant < 0 ? -3 : 3) * mp_power(fabs(determinant), 2.0 / 3) / square;
}

// It is 0 if either has no length.
MP_INLINE double mp_degrees_between(mp_vec one, mp_vec other) {
  const double product = mp_vec_norm2(one) * mp_vec_norm2(other);
  const double cosine = product > 0 ? mp_vec_dot(one, other) / sqrt(product) : 1;
  const double acute = mp_acos(MP_MIN(fabs(cosine), 1)) * (180 / MP_PI);
  return cosine < 0 ? 180 - acute : acute;
}

// A simplex is listed by one corner, which has the edges of the others between its ends.
MP_INLINE double mp_corner_min_angle(int kind, const mp_vec edges[4]) {
  const int ends = kind >= MP_TRIANGLE_CORNERS ? 3 : 4;
  const int apexes = mp_corner_lists[kind].count == 1 ? 3 : 1;
  double least = 180;
  for (int apex = 0; apex < apexes; apex++)
    for (int along = 1; along < (ends == 3 ? 2 : 4); along++) {
      const mp_vec axis = mp_vec_sub(edges[(apex + along) % ends], edges[apex]);
      const mp_vec one = mp_vec_sub(edges[(apex + along % 3 + 1) % ends], edges[apex]),
                   other = mp_vec_sub(edges[(apex + (along + 1) % 3 + 1) % ends], edges[apex]);
      const double angle =
          ends == 3 ? mp_degrees_between(axis, one)
                    : mp_degrees_between(mp_vec_cross(axis, one), mp_vec_cross(axis, other));
      least = MP_MIN(least, angle);
    }
  return least;
}

typedef struct {
  mp_quality_context context;
  const double *points;
  mp_quality_measure measure; // The mean ratio or the least angle.
  double *values;
} mp_measure_corners_args;

// The least over a cell's corners. A solid counts as it is listed, as a solver sees it.
MP_KERNEL(mp_measure_corners, cell) {
  const int kind = mp_kind_of(&a->context.cells, cell);
  const mp_cell_frame frame = mp_cell_frame_of(&a->context, cell, a->points, false);
  a->values[cell] = mp_real_of(MP_NOTHING);
  for (int at = 0; at < mp_corner_lists[kind].count; at++) {
    mp_vec edges[4];
    mp_corner_edges(mp_corner_lists[kind].verts[at], mp_cell_verts(&a->context.cells, cell),
                    a->points, frame.up, edges);
    const double value =
        a->measure == MP_MIN_ANGLE
            ? mp_corner_min_angle(kind, edges)
            : mp_corner_mean_ratio(kind, edges, a->context.is_volume ? 1 : frame.sign);
    a->values[cell] = at == 0 || value < a->values[cell] ? value + 0.0 : a->values[cell];
  }
}

#define MP_WORST_RATIO 1e30 // VTK's, for a cell with no size.

MP_INLINE double mp_ratio_of(double longest, double shortest) {
  return shortest * MP_WORST_RATIO > longest ? longest / shortest : MP_WORST_RATIO;
}

// Among the three axes that join the centres of opposite faces.
MP_INLINE double mp_hex_aspect_ratio(const double *points, const mp_lid *verts) {
  mp_vec axes[3];
  mp_hex_axes(points, verts, axes);
  const double x = mp_vec_norm(axes[0]), y = mp_vec_norm(axes[1]), z = mp_vec_norm(axes[2]);
  return mp_ratio_of(fmax(x, fmax(y, z)), fmin(x, fmin(y, z)));
}

// VTK's aspect ratio, or for a solid that has none, a ratio of its edges.
MP_INLINE double mp_aspect_ratio(int type, int corners, const mp_lid *verts, const double *points) {
  double longest = 0, shortest = (double)INFINITY, perimeter = 0;
  for (int edge = 0; edge < mp_count_edges(type, corners); edge++) {
    const double length =
        mp_vec_norm(mp_vec_sub(mp_vec_at(points, verts[mp_edge_corner(type, corners, edge, 0)]),
                               mp_vec_at(points, verts[mp_edge_corner(type, corners, edge, 1)])));
    longest = fmax(longest, length);
    shortest = fmin(shortest, length);
    perimeter += length;
  }
  if (type >= MP_HEX)
    return type == MP_HEX ? mp_hex_aspect_ratio(points, verts) : mp_ratio_of(longest, shortest);
  const mp_vec base = mp_polygon_normal(points, verts, type == MP_TET ? 3 : corners);
  if (type != MP_TET)
    return mp_ratio_of(longest * perimeter, (corners == 3 ? 2 * sqrt(3.0) : 2) * mp_vec_norm(base));
  double areas = mp_vec_norm(base);
  for (int first = 1; first < 4; first++) {
    const mp_lid face[3] = {verts[first], verts[(first + 1) % 4], verts[(first + 2) % 4]};
    areas += mp_vec_norm(mp_polygon_normal(points, face, 3));
  }
  const mp_vec up = mp_vec_sub(mp_vec_at(points, verts[3]), mp_vec_at(points, verts[0]));
  return mp_ratio_of(longest * areas, 2 * sqrt(6.0) * fabs(mp_vec_dot(base, up)));
}

typedef struct {
  mp_cells cells;
  const double *points;
  double *values;
} mp_measure_aspect_ratios_args;

MP_KERNEL(mp_measure_aspect_ratios, cell) {
  a->values[cell] =
      mp_kind_of(&a->cells, cell) == MP_NO_CORNERS
          ? mp_real_of(MP_NOTHING)
          : mp_aspect_ratio(a->cells.types[cell], mp_ragged_length(&a->cells.layout, cell),
                            mp_cell_verts(&a->cells, cell), a->points);
}

typedef struct {
  const double *values;
  const int32_t *is_counted;
  bool finds_most; // Its bits are then inverted.
} mp_find_extreme_value_args;

MP_REDUCER(mp_find_extreme_value, MP_OP_MIN, cell) {
  const uint64_t bits = mp_ordered_bits_of(a->values[cell]);
  return !a->is_counted[cell] ? MP_NOTHING : a->finds_most ? ~bits : bits;
}
