#include "pipeline/geometry/facets.h"

#include "kernels/array/primitives_kernels.h"
#include "kernels/geometry/boundary_kernels.h"
#include "kernels/mesh/graph_kernels.h"
#include "kernels/mesh/transfer_kernels.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/sets.h"

#include <inttypes.h>

mp_facets mp_facets_choose(const mp_sides *faces, const int32_t *is_chosen, const void *labels,
                           const int32_t *is_mirrored) {
  mp_row_map chosen = mp_row_map_create(is_chosen, NULL, faces->of_cells.new_rows);
  const mp_lid count = chosen.new_rows;
  mp_facets facets = {
      .cells.types = MP_NEW(uint8_t, count),
      .labels = labels ? mp_gather(labels, sizeof(uint64_t), chosen.new_to_old, count) : NULL,
      .face_to_cell =
          mp_gather(faces->list.side_to_cell, sizeof(mp_lid), chosen.new_to_old, count)};
  MP_SCRATCH int32_t *places =
      mp_gather(faces->list.side_to_place, sizeof *places, chosen.new_to_old, count);
  mp_row_map_free(&chosen);
  const mp_side_list list = {faces->list.cells, faces->list.are_faces, facets.face_to_cell, places};
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_measure_faces, count, list, lengths, facets.cells.types);
  facets.cells.layout = mp_common_layout(lengths, count);
  facets.cells.corner_to_vert = MP_NEW(mp_lid, facets.cells.layout.items);
  MP_LAUNCH(mp_write_faces, count, list, is_mirrored, facets.cells);
  return facets;
}

int64_t *mp_mesh_mark_boundary(const mp_mesh *mesh, const uint64_t *regions) {
  const mp_lid verts = mp_index_map_count(&mesh->verts);
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  int64_t *marks = MP_NEW_ZEROED(int64_t, verts);
  MP_LAUNCH(mp_pair_faces, mesh->own_cells.count, .cells = mesh->cells, .ids = ids, .verts = verts,
            .regions = regions, .unpaired_faces = (uint64_t *)marks);
  mp_index_map_reduce(&mesh->verts, marks, 1, MP_OP_XOR);
  if (!mp_failed())
    mp_fill(marks + mesh->verts.own.count, 0, (size_t)mesh->verts.ghosts * sizeof *marks);
  MP_LAUNCH(mp_mark_lower_corners, mesh->own_cells.count, mesh->cells, marks);
  mp_index_map_allreduce(&mesh->verts, marks, 1, MP_OP_SUM);
  return marks;
}

mp_facets mp_mesh_outer_faces(mp_mesh *mesh) {
  MP_SCRATCH int32_t *is_mirrored = mp_mesh_find_mirrored(mesh);
  MP_SCRATCH int64_t *marks = mp_mesh_mark_boundary(mesh, NULL);
  mp_sides faces = mp_sides_create(
      mesh, (mp_side_choice){true, MP_SOLID_TYPES | MP_POLYGON_TYPES, .marks = marks});
  const mp_lid count = faces.copies.rows;
  MP_SCRATCH int64_t *counts = MP_NEW(int64_t, count), *twins = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_count_faces, count, faces.list, mesh->own_cells.first, counts);
  MP_SCRATCH int64_t *sums = mp_equivalence_share_sum(&faces.copies, counts);
  MP_SCRATCH int32_t *is_outer = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_outer_faces, count, counts, sums, is_outer, twins);
  const mp_facets facets = mp_facets_choose(&faces, is_outer, twins, is_mirrored);
  mp_sides_free(&faces);
  return facets;
}

void mp_facets_free(mp_facets *facets) {
  mp_cells_free(&facets->cells);
  MP_FREE(facets->face_to_cell);
  MP_FREE(facets->labels);
}

int64_t *mp_mesh_mark_outline(const mp_mesh *mesh) {
  if (mesh->types & MP_SOLID_TYPES)
    return mp_mesh_mark_boundary(mesh, NULL);
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  int64_t *marks = MP_NEW_ZEROED(int64_t, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_pair_edges, mesh->own_cells.count, mesh->cells, ids, (uint64_t *)marks);
  mp_index_map_allreduce(&mesh->verts, marks, 1, MP_OP_XOR);
  return marks;
}

mp_facets mp_mesh_lone_sides(const mp_mesh *mesh, const int64_t *marks) {
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  mp_sides sides = mp_sides_create(
      mesh,
      (mp_side_choice){is_volume, is_volume ? MP_SOLID_TYPES : MP_POLYGON_TYPES, .marks = marks});
  MP_SCRATCH int64_t *copies = mp_equivalence_sum(&sides.copies, NULL);
  MP_SCRATCH int32_t *is_lone = MP_NEW(int32_t, sides.copies.rows);
  MP_LAUNCH(mp_flag_lone_sides, sides.copies.rows, sides.copies.row_to_label, copies, is_lone);
  const mp_facets lone = mp_facets_choose(&sides, is_lone, NULL, NULL);
  mp_sides_free(&sides);
  return lone;
}

void mp_mesh_merge_added_facets(mp_mesh *mesh, mp_lid first_added) {
  MP_SCRATCH mp_gid *firsts = mp_mesh_find_first_facets(mesh);
  MP_LAUNCH(mp_number_ids, first_added, mesh->own_cells.first, firsts);
  mp_mesh_merge_cells(mesh, firsts, NULL);
}

void mp_mesh_add_facets(mp_mesh *mesh, const mp_facets *facets, int set) {
  const mp_lid first_added = mesh->own_cells.count;
  mp_mesh_append_cells(mesh, &facets->cells, facets->face_to_cell);
  MP_SCRATCH int32_t *sides = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_new_rows, mesh->own_cells.count, NULL, first_added, sides);
  mp_mesh_join_set(mesh, set, sides);
  mp_mesh_merge_added_facets(mesh, first_added);
}
