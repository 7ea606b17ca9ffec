#include "pipeline/parallel/index_map.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ghosts_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"

#include <assert.h>

static void drop_ghosts(mp_index_map *map) {
  MP_FREE(map->ghost_ids);
  MP_FREE(map->request_to_vert);
  mp_route_free(&map->to_owners);
  map->ghosts = 0;
}

void mp_index_map_free(mp_index_map *map) {
  drop_ghosts(map);
  mp_distribution_free(&map->own);
}

// Returns the ids that other ranks own, with their places in the list.
static uint64_t *list_remote_ids(mp_id_list list, mp_lid *count, mp_off **remote_to_place) {
  const mp_lid batches = mp_narrow((list.count + MP_ID_BATCH - 1) / MP_ID_BATCH);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, batches);
  MP_LAUNCH(mp_count_remote_ids, batches, list, counts);
  MP_SCRATCH mp_lid *batch_starts = mp_scan_rows(counts, batches, count);
  uint64_t *remote_ids = MP_NEW(uint64_t, *count);
  *remote_to_place = MP_NEW(mp_off, *count);
  MP_LAUNCH(mp_list_remote_ids, batches, list, batch_starts, remote_ids, *remote_to_place);
  return remote_ids;
}

static void number_ghosts(mp_index_map *map, mp_id_list list, mp_lid *local) {
  mp_lid count;
  MP_SCRATCH mp_off *remote_to_place = NULL;
  MP_SCRATCH uint64_t *ids = list_remote_ids(list, &count, &remote_to_place);
  MP_SCRATCH mp_lid *sorted_to_remote = mp_sort(&ids, count, mp_bits_below(map->own.total));
  MP_SCRATCH int32_t *is_first = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_first_ids, count, ids, is_first);
  MP_SCRATCH mp_lid *firsts_before = mp_scan_rows(is_first, count, &map->ghosts);
  if (mp_narrow((int64_t)map->own.count + map->ghosts) == 0)
    map->ghosts = 0;
  map->ghost_ids = MP_NEW(mp_gid, map->ghosts);
  MP_LAUNCH(mp_number_ghosts, count, .sorted = ids, .firsts_before = firsts_before,
            .sorted_to_remote = sorted_to_remote, .remote_to_place = remote_to_place,
            .owned = map->own.count, .ghost_ids = map->ghost_ids, .verts = local);
}

static void tell_owners(mp_index_map *map) {
  map->to_owners = mp_route_from_starts(
      mp_count_below(map->ghost_ids, map->ghosts, map->own.starts, mp_ranks() + 1));
  const mp_lid requests = mp_narrow(map->to_owners.arrived);
  MP_SCRATCH mp_gid *requested = mp_route_send(&map->to_owners, map->ghost_ids, sizeof(mp_gid));
  map->request_to_vert = MP_NEW(mp_lid, requests);
  MP_LAUNCH(mp_ids_to_rows, requests, requested, map->own.first, map->request_to_vert);
}

mp_lid *mp_index_map_set_ghosts(mp_index_map *map, const mp_gid *ids, mp_off count) {
  drop_ghosts(map);
  mp_lid *local = MP_NEW(mp_lid, count);
  MP_LAUNCH(mp_ids_to_rows, count, ids, map->own.first, local);
  if (mp_ranks() > 1) {
    number_ghosts(map, (mp_id_list){ids, count, map->own.first, map->own.count}, local);
    tell_owners(map);
  }
  return local;
}

void mp_index_map_bcast(const mp_index_map *map, void *rows, size_t row_bytes) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  MP_SCRATCH void *answers =
      mp_gather(rows, row_bytes, map->request_to_vert, (mp_lid)map->to_owners.arrived);
  mp_route_answer(&map->to_owners, answers, row_bytes,
                  (char *)rows + (size_t)map->own.count * row_bytes);
}

void *mp_index_map_with_ghosts(const mp_index_map *map, const void *own_rows, size_t row_bytes) {
  void *rows = mp_alloc(mp_index_map_count(map), row_bytes);
  mp_copy(rows, own_rows, (size_t)map->own.count * row_bytes);
  mp_index_map_bcast(map, rows, row_bytes);
  return rows;
}

void mp_index_map_reduce_flags(const mp_index_map *map, int32_t *flags) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  MP_SCRATCH int32_t *arrived =
      mp_route_send(&map->to_owners, flags + map->own.count, sizeof *flags);
  MP_LAUNCH(mp_raise_flags, map->to_owners.arrived, map->request_to_vert, arrived, flags);
}

int64_t *mp_index_map_highest(const mp_index_map *map) {
  int64_t *values = MP_NEW(int64_t, mp_index_map_count(map));
  mp_fill(values, MP_HIGHEST_BYTE, (size_t)mp_index_map_count(map) * sizeof *values);
  return values;
}

void mp_index_map_reduce(const mp_index_map *map, int64_t *rows, int width, mp_op op) {
  assert(op != MP_OP_MAX);
  if (mp_ranks() == 1 || mp_failed())
    return;
  MP_SCRATCH int64_t *arrived = mp_route_send(
      &map->to_owners, rows + (int64_t)map->own.count * width, (size_t)width * sizeof *rows);
  MP_LAUNCH(mp_pool_values, map->to_owners.arrived, .values = arrived,
            .row_to_pool = map->request_to_vert, .width = width, .op = op, .pools = rows);
}

void mp_index_map_allreduce(const mp_index_map *map, int64_t *rows, int width, mp_op op) {
  mp_index_map_reduce(map, rows, width, op);
  mp_index_map_bcast(map, rows, (size_t)width * sizeof *rows);
}

mp_gid *mp_index_map_to_global(const mp_index_map *map, const mp_lid *list, mp_off count) {
  mp_gid *ids = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_verts_to_global, count, list, mp_index_map_ids(map), ids);
  return ids;
}

void *mp_look_up(mp_lid own_count, const void *own_rows, size_t row_bytes, const mp_gid *ids,
                 mp_lid count) {
  mp_index_map rows = {.own = mp_distribution_from_count(own_count)};
  MP_SCRATCH mp_lid *places = mp_index_map_set_ghosts(&rows, ids, count);
  MP_SCRATCH void *with_ghosts =
      mp_ranks() > 1 ? mp_index_map_with_ghosts(&rows, own_rows, row_bytes) : NULL;
  mp_index_map_free(&rows);
  return mp_gather(with_ghosts ? with_ghosts : own_rows, row_bytes, places, count);
}
