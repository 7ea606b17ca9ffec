#include "pipeline/stages/stage.h"

#include "kernels/bodies/quality.h"
#include "kernels/memory.h"
#include "pipeline/comm.h"
#include "pipeline/handedness.h"
#include "pipeline/statistics.h"

#include <inttypes.h>

enum { WORST_CELLS = 10 };

typedef struct {
  double min;
} quality_options;

static const mp_key keys[] = {
    {MP_KEY(quality_options, min, MP_KEY_REAL), .least = -2, .most = 2,
     .help = "if any cell scores less, the job writes its output and exits with 3"},
    {0},
};

static const mp_field score_field = {
    .name = "scaled_jacobian", .center = MP_ON_CELLS, .type = MP_FLOAT64, .components = 1};

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  (void)stage;
  mp_schema_put(schema, score_field);
}

// Adds their ids to the list, and returns the least score: NaN if there is none.
static double list_worst(mp_ranking ranking, mp_lid cells, json_t *ids) {
  double least = NAN;
  for (int place = 0; place < WORST_CELLS; place++) {
    const uint64_t score =
        mp_comm_reduce(MP_LEAST, MP_LAUNCH(mp_next_worst, cells, ranking, MP_NOTHING));
    if (score == MP_NOTHING)
      break;
    ranking.last_id =
        (mp_gid)mp_comm_reduce(MP_LEAST, MP_LAUNCH(mp_next_worst, cells, ranking, score));
    ranking.last_score = score;
    least = fmin(least, mp_real_of_ordered(score));
    json_array_append_new(ids, json_integer(ranking.last_id));
  }
  return least;
}

static void report_bins(const uint16_t *bins, mp_lid cells, json_t *measured) {
  uint64_t counts[MP_ALL_BINS];
  for (int bin = 0; bin < MP_ALL_BINS; bin++)
    counts[bin] = MP_LAUNCH(mp_count_bin, cells, bins, bin);
  mp_comm_reduce_each(MP_SUM, counts, MP_ALL_BINS);
  mp_json_set_count(measured, "inverted", (int64_t)counts[MP_INVERTED_BIN]);
  mp_json_set_count(measured, "mirrored", (int64_t)counts[MP_MIRRORED_BIN]);
  json_t *histogram = json_array();
  for (int bin = 0; bin < MP_QUALITY_BINS; bin++)
    json_array_append_new(histogram, json_integer((json_int_t)counts[bin]));
  json_object_set_new(measured, "histogram", histogram);
  if (counts[MP_MIRRORED_BIN] > 0)
    mp_warn("%" PRIu64 " valid cells are listed mirrored, and so score 0 or less; a stage with "
            "op = \"orient\" turns them",
            counts[MP_MIRRORED_BIN]);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *measured) {
  const quality_options *options = stage->options;
  mp_stage_require_linear(stage, mesh);
  const mp_lid cells = mesh->own_cells.count;
  const mp_judge judge = mp_mesh_judge(mesh);
  MP_SCRATCH double *points = mp_verts_with_ghosts(&mesh->verts, mesh->points, sizeof(mp_vec));
  MP_SCRATCH int32_t *is_counted = MP_NEW(int32_t, cells);
  MP_SCRATCH uint16_t *bins = MP_NEW(uint16_t, cells);
  double *scores = MP_NEW(double, cells);
  MP_LAUNCH(mp_score_cells, cells, judge, points, scores, is_counted, bins);
  mp_free(judge.is_mirrored);
  mp_mesh_add_field(mesh, score_field, scores);

  json_auto_t *worst = json_array();
  const double least =
      list_worst((mp_ranking){scores, is_counted, mesh->own_cells.first, 0, -1}, cells, worst);
  if (isnan(least))
    mp_setting_refuse(stage->setting, "quality scores triangles, quads, tets, hexes, wedges and "
                                      "pyramids, and the mesh has none");
  mp_json_set_real(measured, "least", least);
  mp_json_set_real(measured, "mean", mp_mean_of((mp_sample){scores, is_counted}, cells, 1));
  report_bins(bins, cells, measured);
  json_object_set(measured, "worst_cells", worst);
  if (least < options->min)
    mp_stage_miss(stage, "min", "cell %lld has a scaled Jacobian of %.6g, which is below %g",
                  json_integer_value(json_array_get(worst, 0)), least, options->min);
}

const mp_stage_kind mp_quality_stage = {
    .op = "quality",
    .summary = "adds the cell field scaled_jacobian, and reports on it",
    .keys = keys,
    .options_bytes = sizeof(quality_options),
    .check_fields = check_fields,
    .run = run,
};
