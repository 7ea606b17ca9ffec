#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/jacobian.h"

// Ten bins of equal width up to 1, then two counts.
enum { MP_QUALITY_BINS = 10, MP_INVERTED_BIN = MP_QUALITY_BINS, MP_MIRRORED_BIN, MP_ALL_BINS };

typedef struct {
  mp_quality_context context;
  const double *points;
  double *qualities;
  int32_t *is_counted;
  uint16_t *bins; // A bit for each bin that the cell is in.
} mp_measure_quality_args;

// Each cell's quality and bin. A mirrored solid keeps its negative quality, as a solver sees it.
MP_KERNEL(mp_measure_quality, cell) {
  const mp_cells *cells = &a->context.cells;
  const int kind = mp_kind_of(cells, cell);
  a->is_counted[cell] = kind != MP_NO_CORNERS && mp_has_quality(&a->context, cell);
  a->bins[cell] = 0;
  a->qualities[cell] = mp_real_of(MP_NOTHING);
  if (kind == MP_NO_CORNERS)
    return;
  mp_cell_frame frame = mp_cell_frame_of(&a->context, cell, a->points, false);
  double quality = mp_scaled_jacobian(kind, mp_cell_verts(cells, cell), a->points, &frame);
  int bins = quality > 0
                 ? 1 << MP_MIN((int)(quality * (double)MP_QUALITY_BINS), MP_QUALITY_BINS - 1)
                 : 1 << MP_INVERTED_BIN;
  if (frame.sign < 0 && a->context.is_volume) {
    frame.sign = 1;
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
