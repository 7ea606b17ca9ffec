// What is derived from a complex's cells: stars, scores, and what each vertex notes of its star.
#pragma once

#include "kernels/remesh/complex.h"

typedef struct {
  mp_complex complex;
  int32_t *sizes;
} mp_size_simplex_stars_args, mp_fill_simplex_stars_args;

MP_KERNEL(mp_size_simplex_stars, at) {
  const mp_simplex *cell = &a->complex.cells[at];
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++)
    if ((uint32_t)cell->verts[corner] < (uint32_t)a->complex.owned)
      mp_atomic_add(&a->sizes[cell->verts[corner]], 1);
}

// Fills the stars, and counts their sizes down to 0 as it goes.
MP_KERNEL(mp_fill_simplex_stars, at) {
  const mp_simplex *cell = &a->complex.cells[at];
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++) {
    const mp_lid vert = cell->verts[corner];
    if ((uint32_t)vert < (uint32_t)a->complex.owned)
      a->complex.star_cells[a->complex.star_starts[vert + 1] - mp_atomic_add(&a->sizes[vert], -1)] =
          (mp_lid)at;
  }
}

MP_INLINE void mp_touch_corners(const mp_complex *complex, const mp_simplex *cell,
                                int32_t *is_touched) {
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++)
    if ((uint32_t)cell->verts[corner] < (uint32_t)complex->owned)
      mp_atomic_raise(&is_touched[cell->verts[corner]]);
}

// Lower cells have the score 1, so that they never count as the worst.
MP_INLINE float mp_stored_score(const mp_complex *complex, const mp_simplex *cell) {
  if (!mp_is_top_cell(complex, cell))
    return 1;
  mp_site corners[4];
  mp_corners_of(complex, cell, corners);
  return (float)mp_score_of(complex, corners);
}

typedef struct {
  mp_complex complex;
  bool scores_all; // Otherwise only those that have no score.
  int32_t *is_touched;
} mp_score_cells_args;

MP_KERNEL(mp_score_cells, at) {
  mp_simplex *cell = &a->complex.cells[at];
  if (cell->score >= 0 && !a->scores_all)
    return;
  cell->score = mp_stored_score(&a->complex, cell);
  mp_touch_corners(&a->complex, cell, a->is_touched);
}

// A vertex's triangles. On a rim 3 are added, or 4 at a corner, so that 6 is the best there too.
MP_INLINE int mp_valence_of(const mp_complex *complex, mp_lid vert) {
  const mp_star star = mp_star_of(complex, vert);
  int triangles = 0;
  uint64_t unpaired = 0;
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    for (int corner = 0; mp_is_in_stratum(cell, 2) && corner < 3; corner++)
      if (cell->verts[corner] == vert)
        triangles++;
      else
        unpaired ^= mp_hash((uint64_t)cell->verts[corner]);
  }
  const int missing = !unpaired ? 0 : complex->verts[vert].stratum > 0 ? 3 : 4;
  return MP_MIN(triangles + missing, 255);
}

typedef struct {
  mp_complex complex;
  const int32_t *is_touched;
  bool has_curves;
} mp_refresh_touched_verts_args;

MP_KERNEL(mp_refresh_touched_verts, vert) {
  const mp_complex *complex = &a->complex;
  mp_vertex *vertex = &complex->verts[vert];
  if (!a->is_touched[vert])
    return;
  vertex->awake = MP_WIDE_AWAKE;
  if (vertex->stratum == 3 || (complex->dimension == 3 && !a->has_curves))
    return;
  vertex->valence = (uint8_t)mp_valence_of(complex, (mp_lid)vert);
  const mp_star star = mp_star_of(complex, vert);
  uint64_t filter[2] = {0, 0};
  for (int at = 0; a->has_curves && at < 4 * star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at / 4]];
    const mp_lid other = cell->verts[at % 4];
    if (other < 0 || other == vert || complex->verts[other].stratum == 3)
      continue;
    uint64_t bits[2];
    mp_filter_bits(complex->verts[other].id, mp_dimension_of(cell), bits);
    filter[0] |= bits[0];
    filter[1] |= bits[1];
  }
  vertex->neighbours[0] = filter[0];
  vertex->neighbours[1] = filter[1];
}

typedef struct {
  mp_vertex *verts;
} mp_wake_verts_args;

MP_KERNEL(mp_wake_verts, vert) {
  a->verts[vert].awake = MP_WIDE_AWAKE;
}

// Whether a top cell's side that lacks one corner has a second top cell, or else a wall or line.
MP_INLINE bool mp_side_is_closed(const mp_complex *complex, mp_star star, const mp_simplex *cell,
                                 int lacking) {
  int tops = 0, walls = 0;
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *other = &complex->cells[star.cells[at]];
    bool has_side = true;
    for (int corner = 0; corner <= complex->dimension; corner++)
      has_side &= corner == lacking || mp_has_corner(other, cell->verts[corner]);
    tops += has_side && mp_is_in_stratum(other, complex->dimension);
    walls += has_side && mp_is_in_stratum(other, complex->dimension - 1);
  }
  return walls == 0 ? tops == 2 : walls == 1;
}

typedef struct {
  mp_complex complex;
} mp_count_invalid_stars_args;

MP_REDUCER(mp_count_invalid_stars, MP_OP_SUM, vert) {
  const mp_complex *complex = &a->complex;
  const mp_star star = mp_star_of(complex, vert);
  bool is_valid = star.count > 0 || complex->verts[vert].is_held;
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    if (!mp_is_top_cell(complex, cell))
      continue;
    mp_site corners[4];
    mp_corners_of(complex, cell, corners);
    is_valid &=
        cell->score == mp_stored_score(complex, cell) &&
        (complex->dimension == 2 ||
         mp_vec_dot(mp_normal_of(corners), mp_vec_sub(corners[3].point, corners[0].point)) > 0);
    for (int corner = 0; corner <= complex->dimension; corner++)
      is_valid &= cell->verts[corner] == vert || mp_side_is_closed(complex, star, cell, corner);
  }
  return !is_valid;
}
