#include "pipeline/geometry/closest_point.h"

#include "kernels/array/compact.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "pipeline/mesh/curve.h"
#include "pipeline/parallel/exchange.h"
#include "pipeline/parallel/selection.h"
#include "pipeline/topology/triangulate.h"

static mp_triangle *distribute_along_curve(mp_triangle *triangles, mp_lid *count) {
  mp_distribution own = mp_distribution_from_count(*count);
  MP_SCRATCH double *centres = mp_triangle_centres(triangles, *count);
  mp_lid sample_count;
  MP_SCRATCH mp_lid *rows =
      mp_sample_rows(own.first, *count, mp_sampling_stride(own.total), &sample_count);
  MP_SCRATCH mp_gid *samples =
      mp_ids_of_rows((mp_row_ids){own.first, *count, NULL}, rows, sample_count);
  mp_route route = mp_route_create(mp_cut_curve(&own, centres, samples, sample_count), *count);
  mp_distribution_free(&own);
  triangles = mp_route_move(&route, triangles, sizeof *triangles);
  *count = (mp_lid)route.arrived;
  mp_route_free(&route);
  return triangles;
}

// The finer the boxes, the fewer queries travel. Every rank holds all, so their number is capped.
mp_rank_tree mp_rank_tree_create(const mp_bvh *bvh, mp_gid all_items) {
  enum { MOST_BOXES = 16384, ITEMS_IN_A_BOX = 32 };
  const int64_t allowed = MP_MIN(MOST_BOXES, all_items / ITEMS_IN_A_BOX) / mp_ranks();
  mp_rank_tree tree = {.rank_level = 2, .own_rank = mp_rank()};
  while (1 << 2 * (tree.rank_level + 1) <= allowed)
    tree.rank_level++;
  const int count = 1 << 2 * tree.rank_level;
  MP_HOST_SCRATCH mp_box *own = MP_HOST_NEW(mp_box, count);
  for (int at = 0; at < count; at++)
    own[at] = mp_empty_box();
  if (bvh->levels > 0 && !mp_failed()) {
    int level = 0;
    while (mp_level_size(bvh, level) > count)
      level++;
    mp_download(own, bvh->boxes + bvh->level_starts[level],
                (size_t)mp_level_size(bvh, level) * sizeof *own);
  }
  int total;
  MP_HOST_SCRATCH mp_box *all = mp_comm_gather_all(own, count, sizeof *own, &total);
  tree.bvh = mp_bvh_of_boxes(all, total);
  return tree;
}

static mp_closest_point_tree create_spread(mp_triangle *triangles, mp_lid count, mp_gid total) {
  mp_closest_point_tree tree = {mp_bvh_create(triangles, count), .is_spread = true};
  tree.ranks = mp_rank_tree_create(&tree.bvh, total);
  return tree;
}

// Whether the ranks' triangles mingle, as a soup's may, so that most queries would visit several.
static bool ranks_mingle(const mp_closest_point_tree *tree, mp_gid total) {
  mp_lid samples;
  MP_SCRATCH mp_lid *rows =
      mp_sample_rows(mp_rank(), tree->bvh.triangle_count, mp_sampling_stride(total), &samples);
  MP_SCRATCH mp_triangle *picked = mp_gather(tree->bvh.triangles, sizeof *picked, rows, samples);
  MP_SCRATCH double *centres = mp_triangle_centres(picked, samples);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, samples);
  const uint64_t rivals =
      MP_LAUNCH(mp_find_rival_ranks, samples, tree->ranks, centres, .counts = counts);
  return mp_comm_sum((int64_t)rivals - samples) > 0;
}

mp_closest_point_tree mp_closest_point_tree_create(mp_triangle *triangles, mp_lid count,
                                                   const mp_mesh *asker) {
  enum { ROWS_PER_TRIANGLE = 4 }; // A tree's triangle takes the memory of about so many rows.
  const mp_gid total = mp_comm_sum(count);
  const mp_gid rows_of_a_rank =
      asker ? (asker->verts.own.total + asker->own_cells.total) / mp_ranks() : 0;
  if (mp_ranks() == 1)
    return (mp_closest_point_tree){.bvh = mp_bvh_create(triangles, count)};
  if (total <= rows_of_a_rank / ROWS_PER_TRIANGLE) {
    mp_triangle *all = mp_exchange_with_all(triangles, &count, sizeof *triangles);
    mp_free(triangles);
    return (mp_closest_point_tree){.bvh = mp_bvh_create(all, count)};
  }
  mp_closest_point_tree tree = create_spread(triangles, count, total);
  if (!ranks_mingle(&tree, total))
    return tree;
  count = tree.bvh.triangle_count;
  triangles = distribute_along_curve(tree.bvh.triangles, &count);
  tree.bvh.triangles = NULL;
  mp_closest_point_tree_free(&tree);
  return create_spread(triangles, count, total);
}

mp_triangle *mp_triangles_of_cells(const mp_cells *cells, const double *points, int dimension,
                                   mp_lid *count) {
  mp_row_map map;
  mp_cells cut = mp_cells_triangulate(cells, points, &map);
  mp_row_map_free(&map);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cut.layout.rows);
  MP_LAUNCH(mp_count_tree_triangles, cut.layout.rows, cut, dimension, counts);
  map = mp_row_map_create(counts, NULL, cut.layout.rows);
  *count = map.new_rows;
  mp_triangle *triangles = MP_NEW(mp_triangle, *count);
  MP_LAUNCH(mp_make_triangles, *count, .cells = cut, .dimension = dimension, .points = points,
            .first_triangles = map.old_to_new, .triangle_to_cell = map.new_to_old,
            .triangles = triangles);
  mp_row_map_free(&map);
  mp_cells_free(&cut);
  return triangles;
}

mp_closest_point_tree mp_closest_point_tree_of_cells(const mp_cells *cells, const double *points,
                                                     int dimension, const mp_mesh *asker) {
  mp_lid count;
  mp_triangle *triangles = mp_triangles_of_cells(cells, points, dimension, &count);
  return mp_closest_point_tree_create(triangles, count, asker);
}

void mp_closest_point_tree_free(mp_closest_point_tree *tree) {
  mp_bvh_free(&tree->bvh);
  mp_bvh_free(&tree->ranks.bvh);
}

mp_spread_tree mp_closest_point_tree_boxes(const mp_closest_point_tree *tree) {
  return mp_spread_tree_create(
      mp_box_tree_of_triangles(tree->bvh.triangles, tree->bvh.triangle_count), tree->is_spread);
}

static mp_hit *search_own(const mp_closest_point_tree *tree, const double *points, mp_lid count) {
  mp_hit *hits = MP_NEW(mp_hit, count);
  MP_LAUNCH(mp_clear_hits, count, hits);
  mp_bvh_improve(&tree->bvh, points, count, hits);
  return hits;
}

static void ask_rivals(const mp_closest_point_tree *tree, const double *points, mp_lid count,
                       mp_hit *hits) {
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_find_rival_ranks, count, tree->ranks, points, hits, .counts = counts);
  mp_row_map copies = mp_row_map_create(counts, NULL, count);
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies.new_rows);
  MP_LAUNCH(mp_find_rival_ranks, count, .tree = tree->ranks, .points = points, .hits = hits,
            .counts = counts, .first_copies = copies.old_to_new, .copy_to_rank = copy_to_rank);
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
  if (!tree->is_spread)
    return search_own(tree, points, count);
  uint64_t *nearest_ranks = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_find_nearest_ranks, count, tree->ranks, points, nearest_ranks);
  mp_route route = mp_route_create(nearest_ranks, count);
  MP_SCRATCH double *asked = mp_route_send(&route, points, sizeof(mp_vec));
  MP_SCRATCH mp_hit *answers = search_own(tree, asked, (mp_lid)route.arrived);
  ask_rivals(tree, asked, (mp_lid)route.arrived, answers);
  mp_hit *hits = MP_NEW(mp_hit, count);
  mp_route_answer(&route, answers, sizeof *answers, hits);
  mp_route_free(&route);
  return hits;
}

double *mp_closest_point_tree_measure(const mp_closest_point_tree *tree, const double *points,
                                      mp_lid count) {
  MP_SCRATCH mp_hit *hits = mp_closest_point_tree_find(tree, points, count);
  double *distances = MP_NEW(double, count);
  MP_LAUNCH(mp_measure_hits, count, hits, distances);
  return distances;
}

void mp_closest_point_tree_project(const mp_closest_point_tree *tree, const int32_t *is_moved,
                                   mp_lid count, double *points) {
  mp_row_map moved = mp_row_map_create(is_moved, NULL, count);
  MP_SCRATCH double *queries = mp_gather(points, sizeof(mp_vec), moved.new_to_old, moved.new_rows);
  MP_SCRATCH mp_hit *hits = mp_closest_point_tree_find(tree, queries, moved.new_rows);
  MP_LAUNCH(mp_move_to_hits, moved.new_rows, hits, moved.new_to_old, points);
  mp_row_map_free(&moved);
}
