#include "pipeline/geometry/orientation.h"

#include "kernels/geometry/orientation_kernels.h"
#include "kernels/geometry/outward_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/topology/sides.h"

#include <inttypes.h>

// Solids or polygons, in parts that are connected through sides which just two cells share.
typedef struct {
  mp_equivalence parts;
  // 1 if a cell is oriented like the first of its part, -1 if not, and 0 in a one-sided part.
  int32_t *relative_signs;
  mp_gid one_sided_cells;
} orientation_parts;

static mp_gid *label_images(const mp_mesh *mesh, bool of_solids) {
  mp_sides sides = mp_sides_create(
      mesh, (mp_side_choice){of_solids, of_solids ? MP_SOLID_TYPES : MP_POLYGON_TYPES, NULL});
  const mp_lid count = sides.copies.rows;
  MP_SCRATCH int64_t *nodes = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_name_side_nodes, count, sides.list.side_to_cell, sides.senses, mesh->own_cells.first,
            nodes);
  MP_SCRATCH int64_t *node_sums = mp_equivalence_share_sum(&sides.copies, nodes);
  MP_SCRATCH int64_t *copies = mp_equivalence_share_sum(&sides.copies, NULL);
  mp_sides_free(&sides);
  MP_SCRATCH mp_gid *ends = MP_NEW(mp_gid, 2 * (int64_t)count);
  MP_LAUNCH(mp_link_images, count, nodes, node_sums, copies, ends);
  return mp_components_of_pairs(mp_narrow(2 * (int64_t)mesh->own_cells.count), ends, count);
}

static orientation_parts find_parts(const mp_mesh *mesh, bool of_solids) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH mp_gid *node_labels = label_images(mesh, of_solids);
  MP_SCRATCH mp_gid *labels = MP_NEW(mp_gid, cells);
  orientation_parts orientation = {.relative_signs = MP_NEW(int32_t, cells)};
  orientation.one_sided_cells = mp_comm_sum(
      (int64_t)MP_LAUNCH(mp_read_images, cells, node_labels, labels, orientation.relative_signs));
  orientation.parts = mp_equivalence_create(cells, labels, cells);
  return orientation;
}

static void free_parts(orientation_parts *orientation) {
  mp_equivalence_free(&orientation->parts);
  MP_FREE(orientation->relative_signs);
}

// For each cell, the sum over its part of values that change sign with a cell's orientation, as if
// all the others were oriented like this one. It overwrites the values.
static int64_t *sum_oriented(const orientation_parts *orientation, int64_t *values) {
  MP_LAUNCH(mp_apply_signs, orientation->parts.rows, orientation->relative_signs, values);
  int64_t *sums = mp_equivalence_share_sum(&orientation->parts, values);
  MP_LAUNCH(mp_apply_signs, orientation->parts.rows, orientation->relative_signs, sums);
  return sums;
}

int32_t *mp_mesh_find_mirrored(const mp_mesh *mesh) {
  const bool has_solids = mesh->types & MP_SOLID_TYPES;
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int64_t *signs = MP_NEW(int64_t, cells);
  const int flat_axis = has_solids ? -1 : mp_mesh_flat_axis(mesh);
  if (!(mp_comm_reduce(MP_OP_OR,
                       MP_LAUNCH(mp_sign_cells, cells, mesh->cells, points, flat_axis, signs)) &
        MP_SEEN_NEGATIVE))
    return NULL;
  orientation_parts orientation = find_parts(mesh, has_solids);
  MP_SCRATCH int64_t *votes = sum_oriented(&orientation, signs);
  int32_t *is_mirrored = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_follow_votes, cells, votes, orientation.relative_signs, is_mirrored);
  free_parts(&orientation);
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
            .per_length = 1 / mp_vec_norm(mp_vec_sub(box.high, box.low)), .per_area = 0x1p61 / area,
            .terms = terms);
  return terms;
}

static int32_t *find_inward(const mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  orientation_parts orientation = find_parts(mesh, false);
  if (orientation.one_sided_cells > 0)
    mp_warn("%" PRId64
            " cells are in one-sided parts, which cannot be oriented, and stay as they are",
            orientation.one_sided_cells);
  MP_SCRATCH int64_t *terms = list_terms(mesh);
  for (int term = 0; term < MP_POLYGON_TERMS && !mp_failed(); term++) {
    int64_t *values = terms + (int64_t)term * cells;
    const bool changes_sign = term == MP_CONE || (term >= MP_AREA_VECTOR && term < MP_MOMENTS);
    MP_SCRATCH int64_t *sums = changes_sign ? sum_oriented(&orientation, values)
                                            : mp_equivalence_share_sum(&orientation.parts, values);
    mp_copy(values, sums, (size_t)cells * sizeof *sums);
  }
  MP_SCRATCH int64_t *ones = MP_NEW(int64_t, cells);
  MP_LAUNCH(mp_vote_for_self, cells, ones);
  MP_SCRATCH int64_t *votes = sum_oriented(&orientation, ones);
  MP_LAUNCH(mp_vote_outward, cells, terms, cells, votes);
  int32_t *is_inward = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_follow_votes, cells, votes, orientation.relative_signs, is_inward);
  free_parts(&orientation);
  return is_inward;
}

mp_gid mp_mesh_orient(mp_mesh *mesh) {
  mp_mesh_require_linear(mesh, "orient");
  MP_SCRATCH int32_t *is_mirrored =
      mp_mesh_fills_space(mesh) ? mp_mesh_find_mirrored(mesh) : find_inward(mesh);
  const mp_gid turned = mp_comm_sum((int64_t)MP_LAUNCH(
      mp_turn_cells, is_mirrored ? mesh->own_cells.count : 0, mesh->cells, is_mirrored));
  if (turned > 0)
    mp_mesh_topology_changed(mesh);
  return turned;
}
