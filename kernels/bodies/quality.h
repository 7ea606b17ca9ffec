#pragma once

#include "kernels/jacobian.h"
#include "kernels/launch.h"

// Ten bins of equal width up to 1, then two counts.
enum { MP_QUALITY_BINS = 10, MP_INVERTED_BIN = MP_QUALITY_BINS, MP_MIRRORED_BIN, MP_ALL_BINS };

typedef struct {
  mp_judge judge;
  const double *points;
  double *scores;
  int32_t *is_counted;
  uint16_t *bins; // A bit for each that the cell is in.
} mp_score_cells_args;

// A mirrored solid keeps its negative score, as that is what a solver would find.
MP_KERNEL(mp_score_cells, cell) {
  const mp_cells *cells = &a->judge.cells;
  const int kind = mp_kind_of(cells, cell);
  a->is_counted[cell] = kind != MP_NO_CORNERS && mp_is_judged(&a->judge, cell);
  a->bins[cell] = 0;
  a->scores[cell] = mp_real_of(MP_NOTHING);
  if (kind == MP_NO_CORNERS)
    return;
  mp_view view = mp_view_of(&a->judge, cell, a->points, false);
  double score = mp_scaled_jacobian(kind, mp_cell_verts(cells, cell), a->points, &view);
  int bins = score > 0 ? 1 << MP_MIN((int)(score * (double)MP_QUALITY_BINS), MP_QUALITY_BINS - 1)
                       : 1 << MP_INVERTED_BIN;
  if (view.hand < 0 && a->judge.is_volume) {
    view.hand = 1;
    const double as_listed = mp_scaled_jacobian(kind, mp_cell_verts(cells, cell), a->points, &view);
    bins = score > 0 ? 1 << MP_MIRRORED_BIN : bins;
    score = MP_MIN(score, as_listed);
  }
  a->scores[cell] = score + 0.0;
  a->bins[cell] = (uint16_t)(a->is_counted[cell] ? bins : 0);
}

typedef struct {
  const uint16_t *bins;
  int bin;
} mp_count_bin_args;

MP_REDUCER(mp_count_bin, MP_SUM, cell) {
  return a->bins[cell] >> a->bin & 1;
}

// Cells in order of their scores, then their ids.
typedef struct {
  const double *scores;
  const int32_t *is_counted;
  mp_gid first;
  uint64_t last_score; // As ordered bits. Only the cells after this one count.
  mp_gid last_id;
} mp_ranking;

typedef struct {
  mp_ranking ranking;
  uint64_t score; // MP_NOTHING finds the next score; a score finds its next id.
} mp_next_worst_args;

MP_REDUCER(mp_next_worst, MP_LEAST, cell) {
  const mp_ranking *ranking = &a->ranking;
  const uint64_t score = mp_ordered_bits_of(ranking->scores[cell]);
  const mp_gid id = ranking->first + cell;
  if (!ranking->is_counted[cell] || score < ranking->last_score ||
      (score == ranking->last_score && id <= ranking->last_id))
    return MP_NOTHING;
  return a->score == MP_NOTHING ? score : a->score == score ? (uint64_t)id : MP_NOTHING;
}
