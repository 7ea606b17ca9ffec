#include "pipeline/geometry/crossing_guard.h"

#include "kernels/geometry/crossing_guard_kernels.h"
#include "pipeline/geometry/crossings.h"
#include "pipeline/mesh/overlap.h"

static bool has_only_triangles(const mp_crossing_guard *guard) {
  return !(guard->types & MP_POLYGON_TYPES & ~MP_TYPE_BIT(MP_TRIANGLE));
}

mp_crossing_guard mp_crossing_guard_create(mp_mesh *mesh, const double *start) {
  const mp_overlap *overlap = mp_mesh_overlap(mesh);
  MP_SCRATCH mp_gid *names = mp_mesh_name_verts(mesh);
  mp_skin skin = mp_skin_of(mesh);
  const mp_cells *cells = &skin.faces.cells;
  mp_crossing_guard guard = {
      &overlap->verts, start, mp_overlap_fetched(overlap, names, sizeof *names),
      .faces = {mp_ragged_copy(&cells->layout), mp_duplicate(cells->types, cells->layout.rows, 1),
                mp_duplicate(cells->corner_to_vert, cells->layout.items, sizeof(mp_lid))},
      .types = skin.faces.types};
  mp_skin_free(&skin);
  if (overlap->from_mesh)
    mp_corners_rewrite(guard.faces.corner_to_vert, guard.faces.layout.items, overlap->from_mesh,
                       NULL, guard.faces.corner_to_vert);
  guard.triangles = mp_cut_polygons(&guard.faces, guard.types, start);
  guard.order = mp_order_faces(guard.triangles.corners, start, guard.triangles.count);
  mp_skin_triangles_reorder(&guard.triangles, guard.order);
  if (has_only_triangles(&guard))
    MP_FREE(guard.order);
  return guard;
}

void mp_crossing_guard_free(mp_crossing_guard *guard) {
  MP_FREE(guard->names);
  MP_FREE(guard->order);
  mp_cells_free(&guard->faces);
  mp_skin_triangles_free(&guard->triangles);
}

void mp_crossing_guard_check(mp_crossing_guard *guard, const double *points,
                             const int32_t *has_moved, int32_t *must_retreat) {
  mp_skin_triangles *triangles = &guard->triangles;
  if (!has_only_triangles(guard)) {
    mp_skin_triangles_free(triangles);
    *triangles = mp_cut_polygons(&guard->faces, guard->types, points);
    mp_skin_triangles_reorder(triangles, guard->order);
  }
  MP_SCRATCH uint8_t *states = MP_NEW(uint8_t, triangles->count);
  MP_LAUNCH(mp_ask_moved_faces, triangles->count, guard->faces, triangles->triangle_to_face,
            has_moved, states);
  const mp_faces faces = {
      triangles->corners, states, {points, guard->names}, {guard->start, guard->names}};
  MP_SCRATCH int32_t *crosses = mp_find_new_crossings(&faces, triangles->count);
  if (!mp_failed())
    mp_fill(must_retreat + guard->verts->own.count, 0,
            (size_t)guard->verts->ghosts * sizeof *must_retreat);
  MP_LAUNCH(mp_blame_corners, triangles->count, guard->faces, triangles->triangle_to_face, crosses,
            must_retreat);
  mp_index_map_reduce_flags(guard->verts, must_retreat);
}
