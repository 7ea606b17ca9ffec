#include "pipeline/handedness.h"

#include "kernels/bodies/handedness.h"
#include "pipeline/comm.h"
#include "pipeline/components.h"
#include "pipeline/sides.h"

static mp_gid *label_images(const mp_mesh *mesh, bool of_solids) {
  mp_sides sides = mp_sides_create(
      mesh, (mp_side_choice){of_solids, of_solids ? MP_SOLID_TYPES : MP_POLYGON_TYPES, NULL});
  const mp_lid count = sides.copies.rows;
  MP_SCRATCH int64_t *nodes = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_name_side_nodes, count, sides.list.side_to_cell, sides.senses, mesh->own_cells.first,
            nodes);
  MP_SCRATCH int64_t *node_sums = mp_groups_share_sum(&sides.copies, nodes);
  MP_SCRATCH int64_t *copies = mp_groups_share_sum(&sides.copies, NULL);
  mp_sides_free(&sides);
  MP_SCRATCH mp_gid *ends = MP_NEW(mp_gid, 2 * (int64_t)count);
  MP_LAUNCH(mp_link_images, count, nodes, node_sums, copies, ends);
  return mp_components_of_pairs(mp_narrow(2 * (int64_t)mesh->own_cells.count), ends, count);
}

int32_t *mp_mesh_spread_handedness(const mp_mesh *mesh, bool of_solids, int64_t *votes,
                                   int64_t *one_sided_cells) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH mp_gid *node_labels = label_images(mesh, of_solids);
  MP_SCRATCH mp_gid *labels = MP_NEW(mp_gid, cells);
  int32_t *is_turned = MP_NEW(int32_t, cells);
  *one_sided_cells =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_read_images, cells, node_labels, labels, is_turned, votes));
  mp_groups parts = mp_groups_create(cells, labels, cells);
  MP_SCRATCH int64_t *part_votes = mp_groups_share_sum(&parts, votes);
  mp_groups_free(&parts);
  MP_LAUNCH(mp_follow_votes, cells, part_votes, is_turned);
  return is_turned;
}

int32_t *mp_mesh_find_mirrored(const mp_mesh *mesh) {
  const bool has_solids = mesh->types & MP_SOLID_TYPES;
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_verts_with_ghosts(&mesh->verts, mesh->points, sizeof(mp_vec));
  MP_SCRATCH int64_t *signs = MP_NEW(int64_t, cells);
  const int flat_axis = has_solids ? -1 : mp_mesh_flat_axis(mesh);
  if (!(mp_comm_reduce(MP_ANY_BITS,
                       MP_LAUNCH(mp_sign_cells, cells, mesh->cells, points, flat_axis, signs)) &
        MP_SEEN_NEGATIVE))
    return NULL;
  int64_t one_sided_cells;
  return mp_mesh_spread_handedness(mesh, has_solids, signs, &one_sided_cells);
}
