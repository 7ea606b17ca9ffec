#include "pipeline/geometry/skin.h"

#include "kernels/array/primitives.h"
#include "kernels/geometry/skin_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/topology/triangulate.h"

static mp_skin skin_of_cells(const mp_mesh *mesh) {
  return (mp_skin){.faces = {.verts = mesh->verts,
                             .points = mesh->points,
                             .own_cells = mesh->own_cells,
                             .cells = mesh->cells,
                             .types = mesh->types,
                             .schema.point_type = mesh->schema.point_type,
                             .ids = {mesh->ids[MP_ON_POINTS], mesh->ids[MP_ON_CELLS]}}};
}

static mp_skin skin_of_facets(const mp_mesh *mesh, mp_cells facets, MP_TAKES mp_gid *ids) {
  mp_skin skin = skin_of_cells(mesh);
  skin.is_of_volume = true;
  skin.faces.cells = facets;
  skin.faces.own_cells = mp_distribution_from_count(facets.layout.rows);
  skin.faces.ids[MP_ON_CELLS] = ids;
  mp_mesh_topology_changed(&skin.faces);
  return skin;
}

mp_skin mp_skin_of(mp_mesh *mesh) {
  if (!(mesh->types & MP_SOLID_TYPES))
    return skin_of_cells(mesh);
  const mp_facets outer = mp_mesh_outer_faces(mesh);
  mp_free(outer.labels);
  mp_skin skin = skin_of_facets(mesh, outer.cells,
                                mp_ids_of_children(mesh->ids[MP_ON_CELLS], &mesh->own_cells,
                                                   outer.face_to_cell, outer.cells.layout.rows));
  skin.face_to_cell = outer.face_to_cell;
  skin.owns_cells = true;
  return skin;
}

mp_skin mp_skin_of_boundary(const mp_mesh *mesh, const mp_boundary *boundary) {
  if (!boundary->is_of_volume)
    return skin_of_cells(mesh);
  return skin_of_facets(
      mesh, boundary->mesh_cells,
      mp_duplicate(boundary->cell_ids, boundary->mesh_cells.layout.rows, sizeof(mp_gid)));
}

void mp_skin_free(mp_skin *skin) {
  mp_mesh_discard_derived(&skin->faces);
  if (skin->is_of_volume) {
    mp_distribution_free(&skin->faces.own_cells);
    mp_free(skin->faces.ids[MP_ON_CELLS]);
  }
  if (skin->owns_cells)
    mp_cells_free(&skin->faces.cells);
  mp_free(skin->face_to_cell);
  *skin = (mp_skin){0};
}

mp_skin_triangles mp_cut_polygons(const mp_cells *cells, mp_type_set types, const double *points) {
  const mp_lid rows = cells->layout.rows;
  if (types == MP_TYPE_BIT(MP_TRIANGLE))
    return (mp_skin_triangles){rows, mp_duplicate(cells->corner_to_vert, rows, 3 * sizeof(mp_lid)),
                               mp_row_numbers(rows)};
  mp_row_map parts;
  mp_cells cut = mp_cells_triangulate(cells, points, &parts);
  MP_SCRATCH int32_t *is_triangle = MP_NEW(int32_t, parts.new_rows);
  MP_LAUNCH(mp_flag_triangles, parts.new_rows, cut.types, is_triangle);
  mp_row_map chosen = mp_row_map_create(is_triangle, NULL, parts.new_rows);
  mp_cells only = mp_cells_gather(&cut, chosen.new_to_old, chosen.new_rows);
  mp_skin_triangles triangles = {
      chosen.new_rows, NULL,
      mp_gather(parts.new_to_old, sizeof(mp_lid), chosen.new_to_old, chosen.new_rows)};
  MP_SWAP(triangles.corners, only.corner_to_vert);
  mp_cells_free(&only);
  mp_cells_free(&cut);
  mp_row_map_free(&chosen);
  mp_row_map_free(&parts);
  return triangles;
}

void mp_skin_triangles_reorder(mp_skin_triangles *triangles, const mp_lid *order) {
  const mp_array_ref arrays[] = {{&triangles->corners, 3 * sizeof(mp_lid)},
                                 {&triangles->triangle_to_face, sizeof(mp_lid)}};
  mp_arrays_gather(arrays, MP_COUNT_OF(arrays), order, triangles->count, triangles->count);
}

void mp_skin_triangles_free(mp_skin_triangles *triangles) {
  MP_FREE(triangles->corners);
  MP_FREE(triangles->triangle_to_face);
}

mp_gid *mp_mesh_name_verts(const mp_mesh *mesh) {
  mp_gid *names = mp_mesh_vert_ids(mesh);
  if (!(mesh->types & MP_SOLID_TYPES)) {
    MP_SCRATCH int64_t *marks = mp_mesh_mark_outline(mesh);
    MP_LAUNCH(mp_name_rim_verts, mp_index_map_count(&mesh->verts), marks, names);
  }
  return names;
}
