#include "pipeline/geometry/orientation.h"

#include "kernels/geometry/orientation_kernels.h"
#include "kernels/geometry/outward_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/topology/sides.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/sets.h"
#include <inttypes.h>
#include <stdlib.h>

// Solids or polygons, in parts that are connected through sides which just two cells share.
typedef struct {
  mp_equivalence parts;
  // 1 if a cell is oriented like the first of its part, -1 if not, and 0 in a one-sided part.
  int32_t *relative_signs;
  mp_gid one_sided_cells;
} orientation_parts;

static mp_equivalence join_images(const mp_mesh *mesh, bool of_solids) {
  mp_sides sides = mp_sides_create(
      mesh, (mp_side_choice){of_solids, of_solids ? MP_SOLID_TYPES : MP_POLYGON_TYPES,
                             .wants_senses = true});
  const mp_side_images images = {sides.list.side_to_cell, sides.senses};
  const mp_index_map *firsts = &sides.copies.labels;
  mp_index_map nodes = {
      .own = mp_distribution_from_count(mp_narrow(2 * (int64_t)mesh->own_cells.count))};
  mp_gid *answers = MP_NEW(mp_gid, 2 * firsts->to_owners.arrived);
  MP_LAUNCH(mp_name_side_images, firsts->to_owners.arrived, images, firsts->request_to_vert,
            nodes.own.first, answers);
  MP_SCRATCH mp_gid *indices = mp_index_map_answer(firsts, answers, 2 * sizeof *answers);
  MP_SCRATCH mp_lid *ghost_images =
      mp_index_map_set_ghosts(&nodes, indices, 2 * (mp_off)firsts->ghosts);

  MP_SCRATCH int64_t *copies = mp_equivalence_sum(&sides.copies, NULL);
  mp_lid *parents = mp_row_numbers(mp_index_map_count(&nodes));
  MP_LAUNCH(mp_link_images, sides.copies.rows, .images = images, .sides = sides.copies.rows,
            .side_to_first = sides.copies.row_to_label, .copies = copies,
            .ghost_images = ghost_images, .parents = parents);
  MP_FREE(copies);
  mp_sides_free(&sides);
  mp_equivalence components = mp_components_of(&nodes, parents);
  components.rows = nodes.own.count;
  mp_index_map_free(&nodes);
  return components;
}

static void free_parts(void *data) {
  orientation_parts *orientation = data;
  mp_equivalence_free(&orientation->parts);
  mp_free(orientation->relative_signs);
  free(orientation);
}

// Of the solids if there are any, or else of the polygons. The mesh keeps them.
static const orientation_parts *parts_of(mp_mesh *mesh) {
  mp_derived *derived = &mesh->derived[MP_DERIVED_ORIENTATION];
  if (derived->data)
    return derived->data;
  orientation_parts *orientation = MP_HOST_NEW(orientation_parts, 1);
  *derived = (mp_derived){orientation, free_parts};
  mp_equivalence *parts = &orientation->parts;
  *parts = join_images(mesh, mesh->types & MP_SOLID_TYPES);
  MP_SCRATCH mp_gid *image_ids = MP_NEW(mp_gid, parts->rows);
  MP_LAUNCH(mp_number_images, parts->rows, mp_mesh_own_ids(mesh, MP_ON_CELLS), image_ids);
  MP_SCRATCH mp_gid *first_images = mp_equivalence_least(parts, image_ids);

  MP_SCRATCH mp_lid *image_to_label = parts->row_to_label;
  parts->rows = mesh->own_cells.count;
  parts->row_to_label = MP_NEW(mp_lid, parts->rows);
  orientation->relative_signs = MP_NEW(int32_t, parts->rows);
  orientation->one_sided_cells =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_read_images, parts->rows, image_to_label, first_images,
                                     parts->row_to_label, orientation->relative_signs));
  return orientation;
}

// For each cell, the sum over its part of values that change sign with a cell's orientation, as if
// all the others were oriented like this one. It overwrites the values.
static int64_t *sum_oriented(const orientation_parts *orientation, int64_t *values) {
  MP_LAUNCH(mp_apply_signs, orientation->parts.rows, orientation->relative_signs, values);
  int64_t *sums = mp_equivalence_share_sum(&orientation->parts, values);
  MP_LAUNCH(mp_apply_signs, orientation->parts.rows, orientation->relative_signs, sums);
  return sums;
}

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
  const orientation_parts *orientation = parts_of(mesh);
  MP_SCRATCH int64_t *votes = sum_oriented(orientation, signs);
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
            .per_length = 1 / mp_vec_norm(mp_vec_sub(box.high, box.low)), .per_area = 0x1p61 / area,
            .terms = terms);
  return terms;
}

static int32_t *find_inward(mp_mesh *mesh) {
  const mp_lid cells = mesh->own_cells.count;
  const orientation_parts *orientation = parts_of(mesh);
  if (orientation->one_sided_cells > 0)
    mp_warn("%" PRId64
            " cells are in one-sided parts, which cannot be oriented, and stay as they are",
            orientation->one_sided_cells);
  MP_SCRATCH int64_t *terms = list_terms(mesh);
  for (int term = 0; term < MP_POLYGON_TERMS && !mp_failed(); term++) {
    int64_t *values = terms + (int64_t)term * cells;
    const bool changes_sign = term == MP_CONE || (term >= MP_AREA_VECTOR && term < MP_MOMENTS);
    MP_SCRATCH int64_t *sums = changes_sign ? sum_oriented(orientation, values)
                                            : mp_equivalence_share_sum(&orientation->parts, values);
    mp_copy(values, sums, (size_t)cells * sizeof *sums);
  }
  MP_SCRATCH int64_t *ones = MP_NEW(int64_t, cells);
  MP_LAUNCH(mp_vote_for_self, cells, ones);
  MP_SCRATCH int64_t *votes = sum_oriented(orientation, ones);
  MP_LAUNCH(mp_vote_outward, cells, terms, cells, votes);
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
