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

mp_fitting mp_mesh_fit_cells(const mp_mesh *mesh, bool of_solids) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH mp_gid *node_labels = label_images(mesh, of_solids);
  MP_SCRATCH mp_gid *labels = MP_NEW(mp_gid, cells);
  mp_fitting fitting = {.turns = MP_NEW(int32_t, cells)};
  fitting.one_sided_cells =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_read_images, cells, node_labels, labels, fitting.turns));
  fitting.parts = mp_groups_create(cells, labels, cells);
  return fitting;
}

void mp_fitting_free(mp_fitting *fitting) {
  mp_groups_free(&fitting->parts);
  MP_FREE(fitting->turns);
}

int64_t *mp_fitting_sum(const mp_fitting *fitting, int64_t *values) {
  MP_LAUNCH(mp_turn_values, fitting->parts.rows, fitting->turns, values);
  int64_t *sums = mp_groups_share_sum(&fitting->parts, values);
  MP_LAUNCH(mp_turn_values, fitting->parts.rows, fitting->turns, sums);
  return sums;
}

int32_t *mp_mesh_find_mirrored(const mp_mesh *mesh) {
  const bool has_solids = mesh->types & MP_SOLID_TYPES;
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int64_t *signs = MP_NEW(int64_t, cells);
  const int flat_axis = has_solids ? -1 : mp_mesh_flat_axis(mesh);
  if (!(mp_comm_reduce(MP_ANY_BITS,
                       MP_LAUNCH(mp_sign_cells, cells, mesh->cells, points, flat_axis, signs)) &
        MP_SEEN_NEGATIVE))
    return NULL;
  mp_fitting fitting = mp_mesh_fit_cells(mesh, has_solids);
  MP_SCRATCH int64_t *votes = mp_fitting_sum(&fitting, signs);
  int32_t *is_mirrored = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_follow_votes, cells, votes, fitting.turns, is_mirrored);
  mp_fitting_free(&fitting);
  return is_mirrored;
}

mp_judge mp_mesh_judge(const mp_mesh *mesh) {
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  const int flat_axis = is_volume ? -1 : mp_mesh_flat_axis(mesh);
  return (mp_judge){mesh->cells, mp_mesh_find_mirrored(mesh), is_volume, flat_axis};
}
