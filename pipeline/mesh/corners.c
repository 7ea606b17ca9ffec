#include "pipeline/mesh/corners.h"

#include "kernels/backend/memory.h"
#include "kernels/mesh/corners_kernels.h"

mp_cells mp_cells_of_corners(const mp_cells *cells) {
  const mp_lid count = cells->layout.rows;
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, count);
  mp_cells corners = {.types = MP_NEW(uint8_t, count)};
  MP_LAUNCH(mp_measure_corner_cells, count, *cells, lengths, corners.types);
  corners.layout = mp_common_layout(lengths, count);
  corners.corner_to_vert = MP_NEW(mp_lid, corners.layout.items);
  MP_LAUNCH(mp_copy_corners, count, *cells, corners);
  return corners;
}

void mp_mesh_require_second_order(const mp_mesh *mesh, const char *operation) {
  mp_mesh others = {.types = mesh->types};
  for (int type = MP_FIRST_QUADRATIC; type <= MP_LAST_QUADRATIC; type++)
    if (mp_type_is_quadratic(type))
      others.types &= ~MP_TYPE_BIT(type);
  mp_mesh_require_linear(&others, operation);
}

mp_mesh *mp_mesh_view_corners(mp_mesh *mesh, mp_mesh *storage) {
  if (!(mesh->types & ~MP_LINEAR_TYPES))
    return mesh;
  *storage = *mesh;
  memset(storage->derived, 0, sizeof storage->derived);
  storage->cells = mp_cells_of_corners(&mesh->cells);
  mp_mesh_topology_changed(storage);
  return storage;
}

void mp_mesh_free_corner_view(mp_mesh *view, const mp_mesh *mesh) {
  if (view == mesh)
    return;
  mp_mesh_discard_derived(view);
  mp_cells_free(&view->cells);
}

mp_cells mp_mesh_raise_faces(const mp_mesh *mesh, mp_cells faces, const mp_lid *face_to_cell) {
  if (!(mesh->types & ~MP_LINEAR_TYPES))
    return faces;
  const mp_lid count = faces.layout.rows;
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, count);
  mp_raise_faces_args args = {mesh->cells, faces, face_to_cell, lengths,
                              .raised.types = MP_NEW(uint8_t, count)};
  mp_raise_faces(count, args);
  args.raised.layout = mp_common_layout(lengths, count);
  args.raised.corner_to_vert = MP_NEW(mp_lid, args.raised.layout.items);
  mp_raise_faces(count, args);
  mp_cells_free(&faces);
  return args.raised;
}
