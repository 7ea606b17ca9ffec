#include "pipeline/geometry/images.h"

#include "kernels/array/primitives.h"
#include "kernels/geometry/boundary_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/parallel/comm.h"

double mp_mesh_matching_tolerance(const mp_mesh *mesh) {
  const mp_box box = mp_mesh_box(mesh);
  const double rounding = mesh->schema.point_type == MP_FLOAT32 ? 0x1p-19 : 0x1p-44;
  return fmax(1e-6 * mp_box_diagonal(box),
              rounding * fmax(mp_vec_norm(box.low), mp_vec_norm(box.high)));
}

static double *measure_spacings(const mp_mesh *mesh, const mp_outline *outline) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int64_t *square_bits = mp_index_map_highest(&mesh->verts);
  MP_LAUNCH(mp_find_shortest_edges, mesh->own_cells.count, mesh->cells, points, outline->marks,
            square_bits);
  mp_index_map_reduce(&mesh->verts, square_bits, 1, MP_OP_MIN);
  double *spacings = MP_NEW(double, outline->side.count);
  MP_LAUNCH(mp_take_spacings, outline->side.count, square_bits, outline->point_to_vert, spacings);
  return spacings;
}

mp_outline mp_outline_create(const mp_mesh *mesh) {
  const mp_lid owned = mesh->verts.own.count;
  mp_outline outline = {.marks = mp_mesh_mark_outline(mesh)};
  MP_SCRATCH int32_t *is_marked = MP_NEW(int32_t, owned);
  outline.is_closed =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_flag_marked, owned, outline.marks, is_marked)) == 0;
  if (outline.is_closed) {
    mp_fill(outline.marks, 1, (size_t)mp_index_map_count(&mesh->verts) * sizeof *outline.marks);
    MP_LAUNCH(mp_flag_marked, owned, outline.marks, is_marked);
  }
  const mp_row_map map = mp_row_map_create(is_marked, NULL, owned);
  mp_free(map.old_to_new);
  outline.point_to_vert = map.new_to_old;
  outline.side = (mp_side_points){
      map.new_rows, mp_gather(mesh->points, sizeof(mp_vec), map.new_to_old, map.new_rows),
      .tolerance = mp_mesh_matching_tolerance(mesh)};
  outline.side.spacings = measure_spacings(mesh, &outline);
  outline.side.box = mp_box_of(outline.side.points, outline.side.count);
  return outline;
}

void mp_outline_free(mp_outline *outline) {
  MP_FREE(outline->marks);
  MP_FREE(outline->point_to_vert);
  MP_FREE(outline->side.points);
  MP_FREE(outline->side.spacings);
}

mp_images mp_images_find(const mp_mesh *mesh, const mp_side_points *side, bool both_ways) {
  const mp_periodicity *periodicity = &mesh->schema.periodicity;
  mp_images found = {.queries = {*side, *periodicity, periodicity->count * (1 + both_ways)}};
  mp_triangle *triangles = MP_NEW(mp_triangle, side->count);
  MP_LAUNCH(mp_make_point_triangles, side->count, side->points, triangles);
  found.tree = mp_closest_point_tree_create(triangles, side->count, NULL);

  const mp_lid queries = mp_narrow((int64_t)side->count * found.queries.directions);
  MP_SCRATCH int32_t *is_asked = MP_NEW(int32_t, queries);
  MP_LAUNCH(mp_flag_images_in_box, queries, found.queries, is_asked);
  found.asked = mp_row_map_create(is_asked, NULL, queries);
  const mp_lid count = found.asked.new_rows;
  found.images = MP_NEW(double, 3 * (int64_t)count);
  MP_LAUNCH(mp_list_images, count, found.queries, found.asked.new_to_old, found.images);
  found.hits = mp_closest_point_tree_find(&found.tree, found.images, count);
  found.matches = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_matches, count, found.queries, found.asked.new_to_old, found.hits,
            found.matches);
  return found;
}

void mp_images_free(mp_images *images) {
  mp_closest_point_tree_free(&images->tree);
  mp_row_map_free(&images->asked);
  MP_FREE(images->images);
  MP_FREE(images->hits);
  MP_FREE(images->matches);
}
