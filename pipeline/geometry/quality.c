#include "pipeline/geometry/quality.h"

#include "kernels/backend/memory.h"
#include "pipeline/geometry/face_quality.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/mesh/corners.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/parallel/statistics.h"

#include <inttypes.h>

const char *const mp_quality_measure_names[] = {
    "scaled_jacobian",   "mean_ratio", "min_angle", "aspect_ratio",
    "non_orthogonality", "skewness",   NULL};

mp_field mp_quality_field(mp_quality_measure measure) {
  return (mp_field){.name = (char *)mp_quality_measure_names[measure],
                    .association = MP_ON_CELLS,
                    .type = MP_FLOAT64,
                    .components = 1};
}

static void list_worst(const mp_mesh *mesh, mp_ranking ranking, mp_quality *result) {
  const mp_lid cells = mesh->own_cells.count;
  while (result->worst_count < MP_WORST_CELLS) {
    const uint64_t quality =
        mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_next_worst, cells, ranking, MP_NOTHING));
    if (quality == MP_NOTHING)
      break;
    ranking.last_id =
        (mp_gid)mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_next_worst, cells, ranking, quality));
    ranking.last_quality = quality;
    result->least = fmin(result->least, mp_real_of_ordered(quality));
    result->worst_cells[result->worst_count++] =
        mp_ids_count_below(mesh->ids[MP_ON_CELLS], &mesh->own_cells, ranking.last_id);
  }
}

static void count_bins(const uint16_t *bins, mp_lid cells, mp_quality *result) {
  uint64_t counts[MP_ALL_BINS];
  for (int bin = 0; bin < MP_ALL_BINS; bin++)
    counts[bin] = MP_LAUNCH(mp_count_bin, cells, bins, bin);
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_ALL_BINS);
  result->inverted = (mp_gid)counts[MP_INVERTED_BIN];
  result->mirrored = (mp_gid)counts[MP_MIRRORED_BIN];
  for (int bin = 0; bin < MP_QUALITY_BINS; bin++)
    result->histogram[bin] = (mp_gid)counts[bin];
}

static double find_extreme(mp_sample sample, mp_lid cells, bool is_most) {
  const uint64_t key =
      mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_find_extreme_value, cells, sample.values,
                                          sample.is_counted, is_most));
  return mp_real_of_ordered(is_most ? ~key : key);
}

// Any measure but the scaled Jacobian looks only at the corners.
static double *measure_shapes(const mp_mesh *corners, const mp_measure_quality_args *scored,
                              mp_quality_measure kind) {
  const mp_lid cells = corners->own_cells.count;
  if (kind == MP_NON_ORTHOGONALITY || kind == MP_SKEWNESS)
    return mp_mesh_measure_faces(corners, kind == MP_SKEWNESS, scored->is_counted);
  double *values = MP_NEW(double, cells);
  if (kind == MP_ASPECT_RATIO)
    MP_LAUNCH(mp_measure_aspect_ratios, cells, corners->cells, scored->points, values);
  else
    MP_LAUNCH(mp_measure_corners, cells, scored->context, scored->points, kind, values);
  return values;
}

static void measure(mp_mesh *mesh, int measures, mp_quality_range *ranges, mp_quality *result) {
  mp_mesh_require_second_order(mesh, "quality");
  mp_mesh storage, *corners = mp_mesh_view_corners(mesh, &storage);
  const mp_lid cells = mesh->own_cells.count;
  const bool is_volume = corners->types & MP_SOLID_TYPES;
  const int flat_axis = is_volume ? -1 : mp_mesh_flat_axis(mesh);
  const mp_quality_context context = {corners->cells, mp_mesh_find_mirrored(corners), is_volume,
                                      flat_axis};
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int32_t *is_counted = MP_NEW(int32_t, cells);
  MP_SCRATCH uint16_t *bins = MP_NEW(uint16_t, cells);
  MP_SCRATCH double *qualities = MP_NEW(double, cells);
  const mp_measure_quality_args scored = {context, points, qualities, is_counted, bins};
  if (corners == mesh)
    mp_measure_quality(cells, scored);
  else
    MP_LAUNCH(mp_measure_curved_quality, cells, scored, mesh->cells);
  *result = (mp_quality){NAN, .mean = mp_mean_of((mp_sample){qualities, is_counted}, cells, 1)};
  list_worst(mesh, (mp_ranking){qualities, is_counted, mp_mesh_own_ids(mesh, MP_ON_CELLS), 0, -1},
             result);
  count_bins(bins, cells, result);
  for (mp_quality_measure kind = MP_SCALED_JACOBIAN; kind < MP_QUALITY_MEASURES; kind++) {
    if (!(measures >> kind & 1))
      continue;
    double *values = kind == MP_SCALED_JACOBIAN ? NULL : measure_shapes(corners, &scored, kind);
    if (kind == MP_SCALED_JACOBIAN)
      MP_SWAP(values, qualities);
    const mp_sample sample = {values, is_counted};
    const bool is_known = kind == MP_SCALED_JACOBIAN;
    ranges[kind] = (mp_quality_range){is_known ? result->least : find_extreme(sample, cells, false),
                                      is_known ? result->mean : mp_mean_of(sample, cells, 1),
                                      find_extreme(sample, cells, true)};
    mp_mesh_add_field(mesh, mp_quality_field(kind), values);
  }
  mp_free(context.is_mirrored);
  mp_mesh_free_corner_view(corners, mesh);
}

mp_quality mp_mesh_measure_quality(mp_mesh *mesh) {
  mp_quality result;
  measure(mesh, 0, NULL, &result);
  return result;
}

mp_quality mp_mesh_add_quality(mp_mesh *mesh, int measures,
                               mp_quality_range ranges[MP_QUALITY_MEASURES]) {
  mp_quality result;
  mp_mesh_partition(mesh);
  measure(mesh, measures, ranges, &result);
  if (!isfinite(result.least))
    mp_refuse(NULL, "quality scores triangles, quads, tets, hexes, wedges and pyramids, and the "
                    "mesh has none");
  if (result.mirrored > 0)
    mp_warn("%" PRId64 " valid cells are listed mirrored, and so score 0 or less; a stage with "
            "op = \"orient\" turns them",
            result.mirrored);
  return result;
}
