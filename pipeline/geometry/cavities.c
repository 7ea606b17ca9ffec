#include "pipeline/geometry/cavities.h"

#include "kernels/geometry/cavities_kernels.h"
#include "pipeline/geometry/crossings.h"
#include "pipeline/geometry/skin.h"
#include "pipeline/geometry/visits.h"
#include "pipeline/parallel/comm.h"

typedef struct {
  mp_skin_triangles triangles;
  mp_spread_tree boxes;
  double reach; // Across all of it.
} face_tree;

static face_tree plant_tree(const mp_mesh *mesh, const double *points) {
  face_tree tree = {.triangles = mp_cut_polygons(&mesh->cells, mesh->types, points)};
  const mp_lid count = tree.triangles.count;
  MP_SCRATCH mp_lid *order = mp_order_faces(tree.triangles.corners, points, count);
  mp_skin_triangles_reorder(&tree.triangles, order);
  MP_SCRATCH mp_box *boxes = MP_NEW(mp_box, count);
  MP_LAUNCH(mp_bound_faces, count, {tree.triangles.corners, .now.points = points}, boxes);
  tree.boxes = mp_spread_tree_create(mp_box_tree_create(boxes, NULL, count), true);
  const mp_box box = mp_mesh_box(mesh);
  tree.reach = 2 * mp_box_diagonal(box);
  return tree;
}

// The cell of each hull that lies furthest in one direction.
static mp_row_map find_extremes(const mp_mesh *mesh, const mp_hulls *hulls,
                                const mp_equivalence *parts, int direction) {
  MP_SCRATCH int64_t *keys = MP_NEW(int64_t, parts->rows);
  MP_SCRATCH int32_t *is_least = MP_NEW(int32_t, parts->rows);
  MP_LAUNCH(mp_key_extremes, parts->rows, *hulls, direction, keys);
  for (int round = 0; round < 2; round++) { // By place, and then by id.
    MP_SCRATCH int64_t *least = mp_equivalence_least(parts, keys);
    MP_LAUNCH(mp_keep_least_keys, parts->rows, .cell_to_part = parts->row_to_label, .least = least,
              .ids = mp_mesh_own_ids(mesh, MP_ON_CELLS), .keys = keys, .is_least = is_least);
  }
  return mp_row_map_create(is_least, NULL, parts->rows);
}

static void cast_rays(const face_tree *tree, const mp_hulls *hulls, const mp_row_map *sources,
                      int direction, int64_t *depths) {
  const mp_lid count = sources->new_rows;
  MP_SCRATCH mp_ray *own_rays = MP_NEW(mp_ray, count);
  MP_SCRATCH mp_box *own_boxes = MP_NEW(mp_box, count);
  MP_LAUNCH(mp_aim_rays, count, .hulls = *hulls, .direction = direction, .reach = tree->reach,
            .ray_to_cell = sources->new_to_old, .rays = own_rays, .boxes = own_boxes);
  mp_visits visits = mp_visits_plan(&tree->boxes, own_boxes, count);
  MP_SCRATCH mp_ray *rays = mp_visits_with_guests(&visits, own_rays, count, sizeof *rays);
  MP_SCRATCH mp_box *boxes = mp_visits_with_guests(&visits, own_boxes, count, sizeof *boxes);
  MP_SCRATCH int64_t *of_rays = MP_NEW(int64_t, count + visits.route.arrived);
  MP_LAUNCH(mp_cast_rays, count + visits.route.arrived, .hulls = *hulls,
            .corners = tree->triangles.corners,
            .triangle_to_cell = tree->triangles.triangle_to_face, .tree = tree->boxes.own,
            .rays = rays, .boxes = boxes, .depths = of_rays);
  mp_visits_add_up(&visits, of_rays, 1);
  mp_visits_free(&visits);
  MP_LAUNCH(mp_lower_depths, count, sources->new_to_old, of_rays, depths);
}

// A hull that only overlaps another sticks out of it somewhere, so the least of six depths counts.
void mp_reverse_votes_of_cavities(const mp_mesh *mesh, const mp_equivalence *parts,
                                  const int32_t *hull_signs, int64_t *votes) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH mp_gid *names =
      mp_index_map_to_global(&parts->labels, parts->row_to_label, parts->rows);
  const mp_hulls hulls = {mesh->cells, points, hull_signs, names};
  mp_row_map sources = find_extremes(mesh, &hulls, parts, 0);
  const mp_gid hull_count = mp_comm_sum(sources.new_rows);
  mp_row_map_free(&sources);
  if (hull_count < 2)
    return;

  face_tree tree = plant_tree(mesh, points);
  MP_SCRATCH int64_t *depths = MP_NEW(int64_t, parts->rows);
  mp_fill(depths, MP_HIGHEST_BYTE, (size_t)parts->rows * sizeof *depths);
  for (int direction = 0; direction < MP_RAY_DIRECTIONS; direction++) {
    sources = find_extremes(mesh, &hulls, parts, direction);
    cast_rays(&tree, &hulls, &sources, direction, depths);
    mp_row_map_free(&sources);
  }
  mp_skin_triangles_free(&tree.triangles);
  mp_spread_tree_free(&tree.boxes);
  MP_SCRATCH int64_t *least = mp_equivalence_least(parts, depths);
  MP_LAUNCH(mp_reverse_odd_votes, parts->rows, parts->row_to_label, least, votes);
}
