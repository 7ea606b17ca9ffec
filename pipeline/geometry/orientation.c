#include "pipeline/geometry/orientation.h"

#include "kernels/geometry/orientation_kernels.h"
#include "kernels/geometry/outward_kernels.h"
#include "pipeline/geometry/cavities.h"
#include "pipeline/geometry/oriented_parts.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

#include <inttypes.h>

int32_t *mp_mesh_find_mirrored(mp_mesh *mesh) {
  const bool has_solids = mesh->types & MP_SOLID_TYPES;
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int64_t *signs = MP_NEW(int64_t, cells);
  const int flat_axis = has_solids ? -1 : mp_mesh_flat_axis(mesh);
  if (!(mp_comm_reduce(MP_OP_OR,
                       MP_LAUNCH(mp_sign_cells, cells, mesh->cells, points, flat_axis, signs)) &
        MP_SEEN_NEGATIVE))
    return NULL;
  const mp_oriented_parts *orientation = mp_oriented_parts_of(mesh);
  MP_SCRATCH int64_t *votes = mp_sum_oriented(orientation, signs);
  int32_t *is_mirrored = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_follow_votes, cells, votes, orientation->relative_signs, is_mirrored);
  return is_mirrored;
}

static int64_t *list_terms(const mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH double *areas = MP_NEW(double, cells);
  MP_LAUNCH(mp_measure_polygons, cells, mesh->cells, points, areas);
  const double area =
      mp_mean_of((mp_sample){areas, NULL}, cells, 1) * (double)mesh->own_cells.total;
  const mp_box box = mp_mesh_box(mesh);
  int64_t *terms = MP_NEW(int64_t, (int64_t)MP_POLYGON_TERMS *cells);
  MP_LAUNCH(mp_list_polygon_terms, cells, .cells = mesh->cells, .points = points,
            .centre = mp_vec_scale(0.5, mp_vec_add(box.low, box.high)),
            .per_length = 1 / mp_box_diagonal(box), .per_area = 0x1p61 / area, .terms = terms);
  return terms;
}

// Positive for a cell that is oriented like most of its part.
static int64_t *take_votes(const mp_oriented_parts *orientation) {
  MP_SCRATCH int64_t *ones = MP_NEW(int64_t, orientation->parts.rows);
  MP_LAUNCH(mp_vote_for_self, orientation->parts.rows, ones);
  return mp_sum_oriented(orientation, ones);
}

int32_t *mp_mesh_find_reversed(mp_mesh *mesh) {
  const mp_oriented_parts *orientation = mp_oriented_parts_of(mesh);
  MP_SCRATCH int64_t *votes = take_votes(orientation);
  int32_t *is_reversed = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_follow_votes, mesh->own_cells.count, votes, orientation->relative_signs,
            is_reversed);
  return is_reversed;
}

static int32_t *find_inward(mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  const mp_oriented_parts *orientation = mp_oriented_parts_of(mesh);
  if (orientation->one_sided_cells > 0)
    mp_warn("%" PRId64
            " cells are in one-sided parts, which cannot be oriented, and stay as they are",
            orientation->one_sided_cells);
  MP_SCRATCH int64_t *terms = list_terms(mesh);
  for (int term = 0; term < MP_POLYGON_TERMS && !mp_failed(); term++) {
    int64_t *values = terms + (int64_t)term * cells;
    const bool changes_sign = term == MP_CONE || (term >= MP_AREA_VECTOR && term < MP_MOMENTS);
    MP_SCRATCH int64_t *sums = changes_sign ? mp_sum_oriented(orientation, values)
                                            : mp_equivalence_share_sum(&orientation->parts, values);
    mp_copy(values, sums, (size_t)cells * sizeof *sums);
  }
  MP_SCRATCH int64_t *votes = take_votes(orientation);
  MP_SCRATCH int32_t *hull_signs = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_vote_outward, cells, terms, cells, votes, hull_signs);
  MP_FREE(terms);
  mp_reverse_votes_of_cavities(mesh, &orientation->parts, hull_signs, votes);
  int32_t *is_inward = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_follow_votes, cells, votes, orientation->relative_signs, is_inward);
  return is_inward;
}

mp_gid mp_mesh_orient(mp_mesh *mesh) {
  mp_mesh_require_linear(mesh, "orient");
  mp_mesh_partition(mesh);
  MP_SCRATCH int32_t *is_mirrored =
      mp_mesh_fills_space(mesh) ? mp_mesh_find_mirrored(mesh) : find_inward(mesh);
  const mp_gid turned = mp_comm_sum((int64_t)MP_LAUNCH(
      mp_turn_cells, is_mirrored ? mesh->own_cells.count : 0, mesh->cells, is_mirrored));
  if (turned > 0) {
    mp_mesh_turn_memberships(mesh, is_mirrored);
    mp_mesh_topology_changed(mesh);
  }
  return turned;
}
