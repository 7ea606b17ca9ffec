#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/jacobian.h"

// Ten bins of equal width up to 1, then two counts.
enum { MP_QUALITY_BINS = 10, MP_INVERTED_BIN = MP_QUALITY_BINS, MP_MIRRORED_BIN, MP_ALL_BINS };

typedef struct {
  mp_quality_context quality_context;
  const double *points;
  double *qualities;
  int32_t *is_counted;
  uint16_t *bins; // A bit for each that the cell is in.
} mp_measure_quality_args;

// A mirrored solid keeps its negative score, as that is what a solver would find.
MP_KERNEL(mp_measure_quality, cell) {
  const mp_cells *cells = &a->quality_context.cells;
  const int kind = mp_kind_of(cells, cell);
  a->is_counted[cell] = kind != MP_NO_CORNERS && mp_has_quality(&a->quality_context, cell);
  a->bins[cell] = 0;
  a->qualities[cell] = mp_real_of(MP_NOTHING);
  if (kind == MP_NO_CORNERS)
    return;
  mp_cell_frame frame = mp_cell_frame_of(&a->quality_context, cell, a->points, false);
  double quality = mp_scaled_jacobian(kind, mp_cell_verts(cells, cell), a->points, &frame);
  int bins = quality > 0
                 ? 1 << MP_MIN((int)(quality * (double)MP_QUALITY_BINS), MP_QUALITY_BINS - 1)
                 : 1 << MP_INVERTED_BIN;
  if (frame.hand < 0 && a->quality_context.is_volume) {
    frame.hand = 1;
    const double as_listed =
        mp_scaled_jacobian(kind, mp_cell_verts(cells, cell), a->points, &frame);
    bins = quality > 0 ? 1 << MP_MIRRORED_BIN : bins;
    quality = MP_MIN(quality, as_listed);
  }
  a->qualities[cell] = quality + 0.0;
  a->bins[cell] = (uint16_t)(a->is_counted[cell] ? bins : 0);
}

typedef struct {
  const uint16_t *bins;
  int bin;
} mp_count_bin_args;

MP_REDUCER(mp_count_bin, MP_OP_SUM, cell) {
  return a->bins[cell] >> a->bin & 1;
}

// Cells in order of their scores, then their ids.
typedef struct {
  const double *qualities;
  const int32_t *is_counted;
  mp_gid first;
  uint64_t last_quality; // As ordered bits. Only the cells after this one count.
  mp_gid last_id;
} mp_ranking;

typedef struct {
  mp_ranking ranking;
  uint64_t quality; // MP_NOTHING finds the next score; a score finds its next id.
} mp_next_worst_args;

MP_REDUCER(mp_next_worst, MP_OP_MIN, cell) {
  const mp_ranking *ranking = &a->ranking;
  const uint64_t quality = mp_ordered_bits_of(ranking->qualities[cell]);
  const mp_gid id = ranking->first + cell;
  if (!ranking->is_counted[cell] || quality < ranking->last_quality ||
      (quality == ranking->last_quality && id <= ranking->last_id))
    return MP_NOTHING;
  return a->quality == MP_NOTHING ? quality : a->quality == quality ? (uint64_t)id : MP_NOTHING;
}
