#include "pipeline/geometry/orientation.h"

#include "kernels/geometry/orientation_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/topology/sides.h"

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

mp_orientation_parts mp_mesh_orientation_parts(const mp_mesh *mesh, bool of_solids) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH mp_gid *node_labels = label_images(mesh, of_solids);
  MP_SCRATCH mp_gid *labels = MP_NEW(mp_gid, cells);
  mp_orientation_parts orientation = {.relative_signs = MP_NEW(int32_t, cells)};
  orientation.one_sided_cells = mp_comm_sum(
      (int64_t)MP_LAUNCH(mp_read_images, cells, node_labels, labels, orientation.relative_signs));
  orientation.parts = mp_equivalence_create(cells, labels, cells);
  return orientation;
}

void mp_orientation_parts_free(mp_orientation_parts *orientation) {
  mp_equivalence_free(&orientation->parts);
  MP_FREE(orientation->relative_signs);
}

int64_t *mp_orientation_parts_sum(const mp_orientation_parts *orientation, int64_t *values) {
  MP_LAUNCH(mp_turn_values, orientation->parts.rows, orientation->relative_signs, values);
  int64_t *sums = mp_equivalence_share_sum(&orientation->parts, values);
  MP_LAUNCH(mp_turn_values, orientation->parts.rows, orientation->relative_signs, sums);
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
  mp_orientation_parts orientation = mp_mesh_orientation_parts(mesh, has_solids);
  MP_SCRATCH int64_t *votes = mp_orientation_parts_sum(&orientation, signs);
  int32_t *is_mirrored = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_follow_votes, cells, votes, orientation.relative_signs, is_mirrored);
  mp_orientation_parts_free(&orientation);
  return is_mirrored;
}

mp_quality_context mp_mesh_quality_context(const mp_mesh *mesh) {
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  const int flat_axis = is_volume ? -1 : mp_mesh_flat_axis(mesh);
  return (mp_quality_context){mesh->cells, mp_mesh_find_mirrored(mesh), is_volume, flat_axis};
}
