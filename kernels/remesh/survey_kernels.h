// How well a complex fits its metric, and how far its walls are from the input's.
#pragma once

#include "kernels/mesh/cells.h"
#include "kernels/remesh/background.h"

// Whether no earlier cell of the star has the vertex. Any order will do to count an edge once.
MP_INLINE bool mp_is_first_with(const mp_complex *complex, mp_star star, int at, mp_lid vert) {
  while (--at >= 0)
    if (mp_has_corner(&complex->cells[star.cells[at]], vert))
      return false;
  return true;
}

typedef struct {
  mp_complex complex;
  int32_t *edges, *unit_edges;
} mp_count_unit_edges_args;

// An edge counts at its end with the lower id.
MP_KERNEL(mp_count_unit_edges, vert) {
  const mp_complex *complex = &a->complex;
  const mp_star star = mp_star_of(complex, vert);
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, star, (mp_lid)vert);
  int edges = 0, unit_edges = 0;
  for (mp_lid other; mp_walk_next(complex, &walk, &other);) {
    if (complex->verts[other].id < complex->verts[vert].id ||
        !mp_is_first_with(complex, star, (walk.at - 1) >> 2, other))
      continue;
    const mp_vec edge =
        mp_vec_sub(mp_vec_at(complex->points, other), mp_vec_at(complex->points, vert));
    const double from = mp_length_in(complex->metric_width, mp_site_of(complex, vert).metric, edge),
                 to = mp_length_in(complex->metric_width, mp_site_of(complex, other).metric, edge);
    const double length =
        fabs(from - to) <= 1e-6 * from ? (from + to) / 2 : (from - to) / mp_ln(from / to);
    edges++;
    unit_edges += length >= MP_SHORTEST_UNIT && length <= MP_LONGEST_UNIT;
  }
  a->edges[vert] = edges;
  a->unit_edges[vert] = unit_edges;
}

typedef struct {
  const int32_t *counts;
} mp_sum_counts_args;

MP_REDUCER(mp_sum_counts, MP_OP_SUM, at) {
  return (uint64_t)a->counts[at];
}

typedef struct {
  mp_complex complex;
  double *qualities;
  int32_t *is_counted;
} mp_take_mean_ratios_args;

// Takes the mean ratio of each owned top cell. Returns the bits of the least.
MP_REDUCER(mp_take_mean_ratios, MP_OP_MIN, at) {
  const mp_simplex *cell = &a->complex.cells[at];
  a->is_counted[at] = mp_is_top_cell(&a->complex, cell) && mp_owns_cell(&a->complex, cell);
  a->qualities[at] = 0;
  if (!a->is_counted[at])
    return MP_NOTHING;
  mp_site corners[4];
  mp_corners_of(&a->complex, cell, corners);
  a->qualities[at] = mp_power(mp_score_of(&a->complex, corners), 1.0 / 3);
  return mp_bits_of(a->qualities[at]);
}

typedef struct {
  mp_complex complex;
} mp_count_top_cells_args;

MP_REDUCER(mp_count_top_cells, MP_OP_SUM, at) {
  const mp_simplex *cell = &a->complex.cells[at];
  return mp_is_top_cell(&a->complex, cell) && mp_owns_cell(&a->complex, cell);
}

typedef struct {
  const mp_simplex *cells;
  int dimension;
  mp_lid owned;
  int32_t *is_curved;
} mp_flag_curved_cells_args;

MP_KERNEL(mp_flag_curved_cells, at) {
  const mp_simplex *cell = &a->cells[at];
  a->is_curved[at] = cell->label & MP_IS_CURVED && mp_dimension_of(cell) == a->dimension &&
                     cell->verts[0] < a->owned;
}

enum { MP_SAMPLES_OF_A_WALL = 7 };

typedef struct {
  const mp_simplex *cells;
  const mp_lid *rows;
  const double *points;
  mp_triangle *triangles;
} mp_list_wall_triangles_args;

MP_KERNEL(mp_list_wall_triangles, at) {
  mp_site corners[4];
  mp_background_corners(a->points, &a->cells[a->rows[at]], corners);
  const mp_triangle triangle = {corners[0].point, corners[1].point, corners[2].point};
  a->triangles[at] = triangle;
}

typedef struct {
  const mp_triangle *triangles;
  int sample; // The corners, the edges' middles, and the centre.
  double *points;
} mp_sample_walls_args;

MP_KERNEL(mp_sample_walls, at) {
  const mp_triangle *triangle = &a->triangles[at];
  const int used = a->sample + 1;
  const mp_vec sum = mp_vec_add(
      mp_vec_add(mp_vec_scale(used & 1, triangle->a), mp_vec_scale(used >> 1 & 1, triangle->b)),
      mp_vec_scale(used >> 2, triangle->c));
  mp_vec_put(a->points, at, mp_vec_scale(1.0 / ((used & 1) + (used >> 1 & 1) + (used >> 2)), sum));
}

typedef struct {
  const mp_hit *hits;
} mp_furthest_hit_args;

MP_REDUCER(mp_furthest_hit, MP_OP_MAX, at) {
  return mp_bits_of(a->hits[at].square);
}

typedef struct {
  mp_complex complex; // Just imported.
  mp_cells cells;
  const int32_t *is_frozen;
  double *qualities;
  int32_t *is_counted;
} mp_take_frozen_mean_ratios_args;

// As mp_take_mean_ratios, for the tets or triangles that stay out of the complex.
MP_REDUCER(mp_take_frozen_mean_ratios, MP_OP_MIN, at) {
  const int dimension = a->complex.dimension;
  a->is_counted[at] =
      a->is_frozen[at] && a->cells.types[at] == (dimension == 3 ? MP_TET : MP_TRIANGLE);
  a->qualities[at] = 0;
  if (!a->is_counted[at])
    return MP_NOTHING;
  mp_site corners[4];
  for (int corner = 0; corner < 4; corner++)
    corners[corner] =
        mp_site_of(&a->complex, mp_cell_verts(&a->cells, at)[corner <= dimension ? corner : 0]);
  const double score = mp_score_of(&a->complex, corners);
  MP_SWAP(corners[0], corners[1]); // It may be mirrored.
  const double turned = mp_score_of(&a->complex, corners);
  a->qualities[at] = mp_power(MP_MAX(score, turned), 1.0 / 3);
  return mp_bits_of(a->qualities[at]);
}
