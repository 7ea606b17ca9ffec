#include "pipeline/geometry/quality.h"

#include "kernels/backend/memory.h"
#include "kernels/geometry/quality_kernels.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

enum { WORST_CELLS = 10 };

// Adds their ids to the list, and returns the least score: NaN if there is none.
static double list_worst(mp_ranking ranking, mp_lid cells, json_t *ids) {
  double least = NAN;
  for (int place = 0; place < WORST_CELLS; place++) {
    const uint64_t quality =
        mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_next_worst, cells, ranking, MP_NOTHING));
    if (quality == MP_NOTHING)
      break;
    ranking.last_id =
        (mp_gid)mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_next_worst, cells, ranking, quality));
    ranking.last_quality = quality;
    least = fmin(least, mp_real_of_ordered(quality));
    json_array_append_new(ids, json_integer(ranking.last_id));
  }
  return least;
}

static void report_bins(const uint16_t *bins, mp_lid cells, json_t *metrics) {
  uint64_t counts[MP_ALL_BINS];
  for (int bin = 0; bin < MP_ALL_BINS; bin++)
    counts[bin] = MP_LAUNCH(mp_count_bin, cells, bins, bin);
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_ALL_BINS);
  mp_json_set_count(metrics, "inverted", (int64_t)counts[MP_INVERTED_BIN]);
  mp_json_set_count(metrics, "mirrored", (int64_t)counts[MP_MIRRORED_BIN]);
  json_t *histogram = json_array();
  for (int bin = 0; bin < MP_QUALITY_BINS; bin++)
    json_array_append_new(histogram, json_integer((json_int_t)counts[bin]));
  json_object_set_new(metrics, "histogram", histogram);
}

double *mp_mesh_measure_quality(const mp_mesh *mesh, json_t *figures) {
  const mp_lid cells = mesh->own_cells.count;
  const mp_quality_context quality_context = mp_mesh_quality_context(mesh);
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int32_t *is_counted = MP_NEW(int32_t, cells);
  MP_SCRATCH uint16_t *bins = MP_NEW(uint16_t, cells);
  double *qualities = MP_NEW(double, cells);
  MP_LAUNCH(mp_measure_quality, cells, quality_context, points, qualities, is_counted, bins);
  mp_free(quality_context.is_mirrored);
  json_t *worst = json_array();
  mp_json_set_real(
      figures, "least",
      list_worst((mp_ranking){qualities, is_counted, mesh->own_cells.first, 0, -1}, cells, worst));
  mp_json_set_real(figures, "mean", mp_mean_of((mp_sample){qualities, is_counted}, cells, 1));
  report_bins(bins, cells, figures);
  json_object_set_new(figures, "worst_cells", worst);
  return qualities;
}
