#include "pipeline/locator.h"

#include "kernels/compact.h"
#include "kernels/host.h"
#include "pipeline/comm.h"
#include "pipeline/partition.h"
#include "pipeline/triangulate.h"

static mp_shard *deal_shards(mp_shard *shards, mp_lid *count, const mp_box *extent) {
  mp_blocks own = mp_blocks_from_count(*count);
  MP_SCRATCH uint64_t *keys = mp_shard_keys(shards, *count, extent, mp_curve_levels(own.total));
  mp_route route = mp_route_along_curve(&own, keys);
  mp_blocks_free(&own);
  shards = mp_route_move(&route, shards, sizeof *shards);
  *count = (mp_lid)route.arrived;
  mp_route_free(&route);
  return shards;
}

static mp_outline *share_outlines(const mp_bvh *bvh) {
  mp_outline own = {0};
  if (bvh->levels > 0 && !mp_failed()) {
    int level = 0;
    while (mp_level_size(bvh, level) > MP_OUTLINE_BOXES)
      level++;
    own.count = mp_level_size(bvh, level);
    mp_download(&own.root, bvh->boxes + bvh->level_starts[bvh->levels - 1], sizeof own.root);
    mp_download(own.boxes, bvh->boxes + bvh->level_starts[level],
                (size_t)own.count * sizeof *own.boxes);
  }
  int ranks;
  MP_HOST_SCRATCH mp_outline *all = mp_comm_gather_all(&own, 1, sizeof own, &ranks);
  return mp_alloc_from_host(all, ranks, sizeof *all);
}

mp_locator mp_locator_create(mp_shard *shards, mp_lid count) {
  const mp_box extent = mp_box_of((double *)shards, 3 * (int64_t)count);
  if (mp_ranks() > 1)
    shards = deal_shards(shards, &count, &extent);
  mp_locator locator = {mp_bvh_create(shards, count, &extent), NULL};
  if (mp_ranks() > 1)
    locator.outlines = share_outlines(&locator.bvh);
  return locator;
}

mp_locator mp_locator_of_cells(const mp_cells *cells, const double *points, int dimension) {
  mp_row_map map;
  mp_cells cut = mp_cells_triangulate(cells, points, &map);
  mp_row_map_free(&map);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cut.layout.rows);
  MP_LAUNCH(mp_count_shards, cut.layout.rows, cut, dimension, counts);
  map = mp_row_map_create(counts, NULL, cut.layout.rows);
  const mp_lid count = map.new_rows;
  mp_shard *shards = MP_NEW(mp_shard, count);
  MP_LAUNCH(mp_make_shards, count, cut, dimension, points, map.old_to_new, map.new_to_old, shards);
  mp_row_map_free(&map);
  mp_cells_free(&cut);
  return mp_locator_create(shards, count);
}

void mp_locator_free(mp_locator *locator) {
  mp_bvh_free(&locator->bvh);
  MP_FREE(locator->outlines);
}

static mp_hit *search_own(const mp_locator *locator, const double *points, mp_lid count) {
  mp_hit *hits = MP_NEW(mp_hit, count);
  MP_LAUNCH(mp_clear_hits, count, hits);
  mp_bvh_improve(&locator->bvh, points, count, hits);
  return hits;
}

static void ask_rivals(const mp_locator *locator, const double *points, mp_lid count,
                       mp_hit *hits) {
  const mp_queries queries = {locator->outlines, mp_ranks(), points};
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_find_rival_ranks, count, queries, hits, mp_rank(), counts, NULL, NULL);
  mp_row_map copies = mp_row_map_create(counts, NULL, count);
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies.new_rows);
  MP_LAUNCH(mp_find_rival_ranks, count, queries, hits, mp_rank(), NULL, copies.old_to_new,
            copy_to_rank);
  mp_route route = mp_route_create(copy_to_rank, copies.new_rows);
  MP_SCRATCH double *asked =
      mp_route_move(&route, mp_gather(points, sizeof(mp_vec), copies.new_to_old, copies.new_rows),
                    sizeof(mp_vec));
  MP_SCRATCH mp_hit *rivals = mp_gather(hits, sizeof *hits, copies.new_to_old, copies.new_rows);
  MP_SCRATCH mp_hit *answers = mp_route_send(&route, rivals, sizeof *rivals);
  mp_bvh_improve(&locator->bvh, asked, (mp_lid)route.arrived, answers);
  mp_route_answer(&route, answers, sizeof *answers, rivals);
  MP_LAUNCH(mp_take_closest, count, counts, copies.old_to_new, rivals, hits);
  mp_route_free(&route);
  mp_row_map_free(&copies);
}

mp_hit *mp_locator_find(const mp_locator *locator, const double *points, mp_lid count) {
  if (mp_ranks() == 1)
    return search_own(locator, points, count);
  uint64_t *nearest_ranks = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_find_nearest_ranks, count, {locator->outlines, mp_ranks(), points}, nearest_ranks);
  mp_route route = mp_route_create(nearest_ranks, count);
  MP_SCRATCH double *asked = mp_route_send(&route, points, sizeof(mp_vec));
  MP_SCRATCH mp_hit *answers = search_own(locator, asked, (mp_lid)route.arrived);
  ask_rivals(locator, asked, (mp_lid)route.arrived, answers);
  mp_hit *hits = MP_NEW(mp_hit, count);
  mp_route_answer(&route, answers, sizeof *answers, hits);
  mp_route_free(&route);
  return hits;
}

void mp_locator_project(const mp_locator *locator, const int32_t *is_moved, mp_lid count,
                        double *points) {
  mp_row_map moved = mp_row_map_create(is_moved, NULL, count);
  MP_SCRATCH double *queries = mp_gather(points, sizeof(mp_vec), moved.new_to_old, moved.new_rows);
  MP_SCRATCH mp_hit *hits = mp_locator_find(locator, queries, moved.new_rows);
  MP_LAUNCH(mp_move_to_hits, moved.new_rows, hits, moved.new_to_old, points);
  mp_row_map_free(&moved);
}
