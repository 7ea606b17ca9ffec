#include "pipeline/geometry/closest_point.h"

#include "kernels/array/compact.h"
#include "kernels/base/host.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/topology/triangulate.h"

static mp_triangle *distribute_triangles(mp_triangle *triangles, mp_lid *count,
                                         const mp_box *extent) {
  mp_distribution own = mp_distribution_from_count(*count);
  MP_SCRATCH uint64_t *keys =
      mp_triangle_keys(triangles, *count, extent, mp_hilbert_levels(own.total));
  mp_route route = mp_route_along_hilbert(&own, keys);
  mp_distribution_free(&own);
  triangles = mp_route_move(&route, triangles, sizeof *triangles);
  *count = (mp_lid)route.arrived;
  mp_route_free(&route);
  return triangles;
}

static mp_rank_boxes *share_rank_boxes(const mp_bvh *bvh) {
  mp_rank_boxes own = {0};
  if (bvh->levels > 0 && !mp_failed()) {
    int level = 0;
    while (mp_level_size(bvh, level) > MP_RANK_BOXES)
      level++;
    own.count = mp_level_size(bvh, level);
    mp_download(&own.root, bvh->boxes + bvh->level_starts[bvh->levels - 1], sizeof own.root);
    mp_download(own.boxes, bvh->boxes + bvh->level_starts[level],
                (size_t)own.count * sizeof *own.boxes);
  }
  int ranks;
  MP_HOST_SCRATCH mp_rank_boxes *all = mp_comm_gather_all(&own, 1, sizeof own, &ranks);
  return mp_alloc_from_host(all, ranks, sizeof *all);
}

mp_closest_point_tree mp_closest_point_tree_create(mp_triangle *triangles, mp_lid count) {
  const mp_box extent = mp_box_of((double *)triangles, 3 * (int64_t)count);
  if (mp_ranks() > 1)
    triangles = distribute_triangles(triangles, &count, &extent);
  mp_closest_point_tree tree = {mp_bvh_create(triangles, count, &extent), NULL};
  if (mp_ranks() > 1)
    tree.rank_boxes = share_rank_boxes(&tree.bvh);
  return tree;
}

mp_closest_point_tree mp_closest_point_tree_of_cells(const mp_cells *cells, const double *points,
                                                     int dimension) {
  mp_row_map map;
  mp_cells cut = mp_cells_triangulate(cells, points, &map);
  mp_row_map_free(&map);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cut.layout.rows);
  MP_LAUNCH(mp_count_tree_triangles, cut.layout.rows, cut, dimension, counts);
  map = mp_row_map_create(counts, NULL, cut.layout.rows);
  const mp_lid count = map.new_rows;
  mp_triangle *triangles = MP_NEW(mp_triangle, count);
  MP_LAUNCH(mp_make_triangles, count, .cells = cut, .dimension = dimension, .points = points,
            .first_triangles = map.old_to_new, .triangle_to_cell = map.new_to_old,
            .triangles = triangles);
  mp_row_map_free(&map);
  mp_cells_free(&cut);
  return mp_closest_point_tree_create(triangles, count);
}

void mp_closest_point_tree_free(mp_closest_point_tree *tree) {
  mp_bvh_free(&tree->bvh);
  MP_FREE(tree->rank_boxes);
}

static mp_hit *search_own(const mp_closest_point_tree *tree, const double *points, mp_lid count) {
  mp_hit *hits = MP_NEW(mp_hit, count);
  MP_LAUNCH(mp_clear_hits, count, hits);
  mp_bvh_improve(&tree->bvh, points, count, hits);
  return hits;
}

static void ask_rivals(const mp_closest_point_tree *tree, const double *points, mp_lid count,
                       mp_hit *hits) {
  const mp_queries queries = {tree->rank_boxes, mp_ranks(), points};
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_find_rival_ranks, count, .queries = queries, .hits = hits, .own_rank = mp_rank(),
            .counts = counts);
  mp_row_map copies = mp_row_map_create(counts, NULL, count);
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies.new_rows);
  MP_LAUNCH(mp_find_rival_ranks, count, .queries = queries, .hits = hits, .own_rank = mp_rank(),
            .first_copies = copies.old_to_new, .copy_to_rank = copy_to_rank);
  mp_route route = mp_route_create(copy_to_rank, copies.new_rows);
  MP_SCRATCH double *asked =
      mp_route_move(&route, mp_gather(points, sizeof(mp_vec), copies.new_to_old, copies.new_rows),
                    sizeof(mp_vec));
  MP_SCRATCH mp_hit *rivals = mp_gather(hits, sizeof *hits, copies.new_to_old, copies.new_rows);
  MP_SCRATCH mp_hit *answers = mp_route_send(&route, rivals, sizeof *rivals);
  mp_bvh_improve(&tree->bvh, asked, (mp_lid)route.arrived, answers);
  mp_route_answer(&route, answers, sizeof *answers, rivals);
  MP_LAUNCH(mp_take_closest, count, counts, copies.old_to_new, rivals, hits);
  mp_route_free(&route);
  mp_row_map_free(&copies);
}

mp_hit *mp_closest_point_tree_find(const mp_closest_point_tree *tree, const double *points,
                                   mp_lid count) {
  if (mp_ranks() == 1)
    return search_own(tree, points, count);
  uint64_t *nearest_ranks = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_find_nearest_ranks, count, {tree->rank_boxes, mp_ranks(), points}, nearest_ranks);
  mp_route route = mp_route_create(nearest_ranks, count);
  MP_SCRATCH double *asked = mp_route_send(&route, points, sizeof(mp_vec));
  MP_SCRATCH mp_hit *answers = search_own(tree, asked, (mp_lid)route.arrived);
  ask_rivals(tree, asked, (mp_lid)route.arrived, answers);
  mp_hit *hits = MP_NEW(mp_hit, count);
  mp_route_answer(&route, answers, sizeof *answers, hits);
  mp_route_free(&route);
  return hits;
}

void mp_closest_point_tree_project(const mp_closest_point_tree *tree, const int32_t *is_moved,
                                   mp_lid count, double *points) {
  mp_row_map moved = mp_row_map_create(is_moved, NULL, count);
  MP_SCRATCH double *queries = mp_gather(points, sizeof(mp_vec), moved.new_to_old, moved.new_rows);
  MP_SCRATCH mp_hit *hits = mp_closest_point_tree_find(tree, queries, moved.new_rows);
  MP_LAUNCH(mp_move_to_hits, moved.new_rows, hits, moved.new_to_old, points);
  mp_row_map_free(&moved);
}
