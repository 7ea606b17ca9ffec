#include "pipeline/geometry/facets.h"

#include "kernels/mesh/graph_kernels.h"
#include "pipeline/geometry/orientation.h"

#include "pipeline/mesh/partition.h"
#include <inttypes.h>

mp_facets mp_facets_choose(const mp_sides *faces, const int32_t *is_chosen, const void *labels,
                           const int32_t *is_mirrored) {
  mp_row_map chosen = mp_row_map_create(is_chosen, NULL, faces->of_cells.new_rows);
  const mp_lid count = chosen.new_rows;
  mp_facets facets = {.cells.types = MP_NEW(uint8_t, count),
                      .labels = mp_gather(labels, sizeof(uint64_t), chosen.new_to_old, count),
                      .face_to_cell = mp_gather(faces->list.side_to_cell, sizeof(mp_lid),
                                                chosen.new_to_old, count)};
  MP_SCRATCH int32_t *places =
      mp_gather(faces->list.side_to_place, sizeof *places, chosen.new_to_old, count);
  mp_row_map_free(&chosen);
  const mp_side_list list = {faces->list.cells, true, facets.face_to_cell, places};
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

static void adopt_faces(mp_mesh *mesh, const mp_facets *outer) {
  const mp_lid faces = outer->cells.layout.rows;
  MP_SCRATCH mp_gid *sources = MP_NEW(mp_gid, faces);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    if (mesh->schema.fields[at].association != MP_ON_CELLS)
      continue;
    const size_t row_bytes = mp_field_row_bytes(&mesh->schema.fields[at]);
    MP_SCRATCH void *values = mesh->field_values[at];
    MP_LAUNCH(mp_choose_sources, faces, .values = values, .row_bytes = row_bytes,
              .first_cell = mesh->own_cells.first, .face_to_cell = outer->face_to_cell,
              .twins = (mp_gid *)outer->labels, .sources = sources);
    mesh->field_values[at] = mp_look_up(mesh->own_cells.count, values, row_bytes, sources, faces);
  }
  mp_mesh_set_cells(mesh, outer->face_to_cell, outer->cells);
}

mp_removal mp_mesh_extract_surface(mp_mesh *mesh) {
  mp_mesh_require_linear(mesh, "surface");
  if (!(mesh->types & MP_SOLID_TYPES))
    return (mp_removal){0};
  const mp_gid others = mp_mesh_count_cells(mesh, ~MP_SOLID_TYPES);
  if (others > 0)
    mp_warn("surface drops %" PRId64 " cells of lower dimension; a face takes from a tagged facet "
            "only the fields that its own cell lacks",
            others);
  mp_mesh_partition(mesh);
  const mp_facets outer = mp_mesh_outer_faces(mesh);
  adopt_faces(mesh, &outer);
  mp_free(outer.face_to_cell);
  mp_free(outer.labels);
  return (mp_removal){others, mp_mesh_remove_unused_verts(mesh)};
}
