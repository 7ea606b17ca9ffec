#include "pipeline/geometry/oriented_parts.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/geometry/orientation_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/topology/sides.h"

#include <stdlib.h>

static mp_equivalence join_images(const mp_mesh *mesh, const int32_t *joins) {
  const bool of_solids = mesh->types & MP_SOLID_TYPES;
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
            .side_to_first = sides.copies.row_to_label, .copies = copies, .list = sides.list,
            .joins = joins, .ghost_images = ghost_images, .parents = parents);
  MP_FREE(copies);
  mp_sides_free(&sides);
  mp_equivalence components = mp_components_of(&nodes, parents);
  components.rows = nodes.own.count;
  mp_index_map_free(&nodes);
  return components;
}

mp_oriented_parts mp_oriented_parts_create(const mp_mesh *mesh, const int32_t *joins) {
  mp_oriented_parts orientation = {.parts = join_images(mesh, joins)};
  mp_equivalence *parts = &orientation.parts;
  MP_SCRATCH mp_gid *image_ids = MP_NEW(mp_gid, parts->rows);
  MP_LAUNCH(mp_number_images, parts->rows, mp_mesh_own_ids(mesh, MP_ON_CELLS), image_ids);
  MP_SCRATCH mp_gid *first_images = mp_equivalence_least(parts, image_ids);

  MP_SCRATCH mp_lid *image_to_label = parts->row_to_label;
  parts->rows = mesh->own_cells.count;
  parts->row_to_label = MP_NEW(mp_lid, parts->rows);
  orientation.relative_signs = MP_NEW(int32_t, parts->rows);
  orientation.one_sided_cells =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_read_images, parts->rows, image_to_label, first_images,
                                     parts->row_to_label, orientation.relative_signs));
  return orientation;
}

void mp_oriented_parts_free(mp_oriented_parts *orientation) {
  mp_equivalence_free(&orientation->parts);
  MP_FREE(orientation->relative_signs);
}

static void release(void *data) {
  mp_oriented_parts_free(data);
  free(data);
}

const mp_oriented_parts *mp_oriented_parts_of(mp_mesh *mesh) {
  mp_derived *derived = &mesh->derived[MP_DERIVED_ORIENTATION];
  if (!derived->data) {
    mp_oriented_parts *orientation = MP_HOST_NEW(mp_oriented_parts, 1);
    *orientation = mp_oriented_parts_create(mesh, NULL);
    *derived = (mp_derived){orientation, release};
  }
  return derived->data;
}

int64_t *mp_sum_oriented(const mp_oriented_parts *orientation, int64_t *values) {
  MP_LAUNCH(mp_apply_signs, orientation->parts.rows, orientation->relative_signs, values);
  int64_t *sums = mp_equivalence_share_sum(&orientation->parts, values);
  MP_LAUNCH(mp_apply_signs, orientation->parts.rows, orientation->relative_signs, sums);
  return sums;
}
