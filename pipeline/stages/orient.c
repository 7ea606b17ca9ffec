#include "pipeline/stages/stage.h"

#include "kernels/backend/memory.h"
#include "kernels/geometry/orientation_kernels.h"
#include "kernels/geometry/outward_kernels.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

#include <inttypes.h>

static const mp_key keys[] = {{0}};

static int64_t *list_terms(const mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH double *areas = MP_NEW(double, cells);
  MP_LAUNCH(mp_measure_polygons, cells, mesh->cells, points, areas);
  const double area =
      mp_mean_of((mp_sample){areas, NULL}, cells, 1) * (double)mesh->own_cells.total;
  const mp_box box = mp_mesh_box(mesh);
  int64_t *terms = MP_NEW(int64_t, (int64_t)MP_POLYGON_TERMS *cells);
  MP_LAUNCH(mp_list_polygon_terms, cells, mesh->cells, points,
            mp_vec_scale(0.5, mp_vec_add(box.low, box.high)),
            1 / mp_vec_norm(mp_vec_sub(box.high, box.low)), 0x1p61 / area, terms);
  return terms;
}

static int32_t *find_inward(const mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  mp_orientation_parts orientation = mp_mesh_orientation_parts(mesh, false);
  if (orientation.one_sided_cells > 0)
    mp_warn("%" PRId64
            " cells are in one-sided parts, which cannot be oriented, and stay as they are",
            orientation.one_sided_cells);
  MP_SCRATCH int64_t *terms = list_terms(mesh);
  for (int term = 0; term < MP_POLYGON_TERMS && !mp_failed(); term++) {
    int64_t *values = terms + (int64_t)term * cells;
    const bool changes_sign = term == MP_CONE || (term >= MP_AREA_VECTOR && term < MP_MOMENTS);
    MP_SCRATCH int64_t *sums = changes_sign ? mp_orientation_parts_sum(&orientation, values)
                                            : mp_equivalence_share_sum(&orientation.parts, values);
    mp_copy(values, sums, (size_t)cells * sizeof *sums);
  }
  MP_SCRATCH int64_t *ones = MP_NEW(int64_t, cells);
  MP_LAUNCH(mp_vote_for_self, cells, ones);
  MP_SCRATCH int64_t *votes = mp_orientation_parts_sum(&orientation, ones);
  MP_LAUNCH(mp_vote_outward, cells, terms, cells, votes);
  int32_t *is_inward = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_follow_votes, cells, votes, orientation.relative_signs, is_inward);
  mp_orientation_parts_free(&orientation);
  return is_inward;
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  mp_stage_require_linear(stage, mesh);

  MP_SCRATCH int32_t *is_mirrored =
      mp_mesh_fills_space(mesh) ? mp_mesh_find_mirrored(mesh) : find_inward(mesh);
  const mp_gid turned = mp_comm_sum((int64_t)MP_LAUNCH(
      mp_turn_cells, is_mirrored ? mesh->own_cells.count : 0, mesh->cells, is_mirrored));
  if (turned > 0)
    mp_mesh_topology_changed(mesh);
  mp_json_set_count(metrics, "turned_cells", turned);
}

const mp_stage_kind mp_orient_stage = {
    .op = "orient",
    .summary = "turns mirrored volume cells positive, and a surface's consistent and outward",
    .keys = keys,
    .bytes_a_point = 400,
    .run = run,
};
