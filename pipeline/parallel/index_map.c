#include "pipeline/parallel/index_map.h"

#include "kernels/array/compact.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ghosts_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/exchange.h"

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

// Makes room for at most so many ghosts. The entries left over lie above any id.
static void allocate_ghosts(mp_index_map *map, mp_lid most) {
  map->ghosts = most;
  map->ghost_ids = MP_NEW(mp_gid, most);
  mp_fill(map->ghost_ids, MP_HIGHEST_BYTE, (size_t)most * sizeof *map->ghost_ids);
}

// Frees `ids`. Those that equal the total are skipped. `id_to_place` gives each id's place in
// `local`, and is NULL if that is its place in the list.
static void number_ghosts_by_sort(mp_index_map *map, uint64_t *ids, const mp_off *id_to_place,
                                  mp_lid count, mp_lid *local) {
  MP_SCRATCH mp_lid *sorted_to_listed = mp_sort(&ids, count, mp_bits_below(map->own.total + 1));
  MP_SCRATCH int32_t *is_first = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_first_ids, count, ids, is_first);
  MP_SCRATCH mp_lid *firsts_before = mp_scan_rows(is_first, count, NULL);
  allocate_ghosts(map, count);
  MP_LAUNCH(mp_number_ghosts, count, .sorted = ids, .no_ghost = (uint64_t)map->own.total,
            .firsts_before = firsts_before, .sorted_to_listed = sorted_to_listed,
            .listed_to_place = id_to_place, .owned = map->own.count, .ghost_ids = map->ghost_ids,
            .verts = local);
  mp_free(ids);
}

static void number_ghosts_by_table(mp_index_map *map, mp_id_list list, mp_lid range,
                                   mp_lid *local) {
  const mp_gid lowest = map->own.starts[0];
  MP_SCRATCH int32_t *is_ghost = MP_NEW_ZEROED(int32_t, range);
  MP_LAUNCH(mp_flag_remote_ids, list.count, list, lowest, is_ghost);
  mp_row_map table = mp_row_map_create(is_ghost, NULL, range);
  allocate_ghosts(map, table.new_rows);
  MP_LAUNCH(mp_rows_to_ids, table.new_rows, table.new_to_old, lowest, map->ghost_ids);
  MP_LAUNCH(mp_look_up_ghosts, list.count, list, lowest, table.old_to_new, local);
  mp_row_map_free(&table);
}

static void number_ghosts(mp_index_map *map, mp_id_list list, mp_lid *local) {
  enum { ENTRIES_PER_REMOTE_ID = 4 }; // Up to this, the table takes less memory than the sort.
  enum { SHORT_LIST = 1 << 21 }; // A GPU sorts so many in less time than a wait for a count takes.
  if (list.count <= SHORT_LIST && (!mp_backend()->is_host || mp_backend()->is_checking)) {
    uint64_t *ids = MP_NEW(uint64_t, list.count);
    MP_LAUNCH(mp_mask_own_ids, list.count, list, (uint64_t)map->own.total, ids);
    number_ghosts_by_sort(map, ids, NULL, (mp_lid)list.count, local);
    return;
  }
  const mp_lid batches = mp_narrow((list.count + MP_ID_BATCH - 1) / MP_ID_BATCH);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, batches);
  MP_LAUNCH(mp_count_remote_ids, batches, list, counts);
  mp_lid remote;
  MP_SCRATCH mp_lid *batch_starts = mp_scan_rows(counts, batches, &remote);
  const mp_gid range = map->own.total - map->own.starts[0];
  if (range < MP_MIN((int64_t)remote * ENTRIES_PER_REMOTE_ID, INT32_MAX)) {
    number_ghosts_by_table(map, list, (mp_lid)range, local);
    return;
  }
  uint64_t *ids = MP_NEW(uint64_t, remote);
  MP_SCRATCH mp_off *remote_to_place = MP_NEW(mp_off, remote);
  MP_LAUNCH(mp_list_remote_ids, batches, list, batch_starts, ids, remote_to_place);
  number_ghosts_by_sort(map, ids, remote_to_place, remote, local);
}

// Builds the route to the ghosts' owners. It also counts the ghosts, and trims their array to fit.
static void tell_owners(mp_index_map *map) {
  MP_SCRATCH mp_gid *starts = mp_alloc_from_host(map->own.starts, mp_ranks(), sizeof *starts);
  MP_SCRATCH mp_lid *rows = MP_NEW(mp_lid, map->ghosts);
  MP_LAUNCH(mp_find_rows_at_owners, map->ghosts, map->ghost_ids, starts, mp_ranks(), rows);
  map->to_owners = mp_route_from_starts(
      mp_count_below(map->ghost_ids, map->ghosts, map->own.starts, mp_ranks() + 1));
  map->to_owners.arrived = mp_narrow(map->to_owners.arrived);
  map->request_to_vert = mp_route_send(&map->to_owners, rows, sizeof *rows);
  map->ghosts = mp_narrow(map->own.count + map->to_owners.sent) ? (mp_lid)map->to_owners.sent : 0;
  MP_SCRATCH mp_gid *roomy = map->ghost_ids;
  map->ghost_ids = mp_duplicate(roomy, map->ghosts, sizeof *roomy);
}

mp_lid *mp_index_map_set_stored_ghosts(mp_index_map *map, mp_stored_indices ids, mp_off count) {
  drop_ghosts(map);
  const mp_id_list list = {ids, count, map->own.first, map->own.count};
  mp_lid *local = MP_NEW(mp_lid, count);
  MP_LAUNCH(mp_number_own_ids, count, list, local);
  if (mp_ranks() > 1) {
    number_ghosts(map, list, local);
    tell_owners(map);
  }
  return local;
}

mp_lid *mp_index_map_set_ghosts(mp_index_map *map, const mp_gid *ids, mp_off count) {
  return mp_index_map_set_stored_ghosts(map, (mp_stored_indices){(void *)ids, true}, count);
}

void mp_index_map_bcast_all(const mp_index_map *map, const mp_array_ref *arrays, int count) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  const mp_route *route = &map->to_owners;
  MP_HOST_SCRATCH mp_move *moves = MP_HOST_NEW(mp_move, count);
  MP_HOST_SCRATCH mp_exchanged_rows *transfers = MP_HOST_NEW(mp_exchanged_rows, count);
  for (int at = 0; at < count; at++) {
    const size_t row_bytes = arrays[at].row_bytes;
    char *rows = mp_array_ref_rows(&arrays[at]);
    moves[at] = (mp_move){rows, mp_alloc(route->arrived, row_bytes), row_bytes};
    transfers[at] =
        (mp_exchanged_rows){{moves[at].to, route->arrived_starts},
                            {rows + (size_t)map->own.count * row_bytes, route->sent_starts},
                            row_bytes};
  }
  mp_gather_all(moves, count, map->request_to_vert, (mp_lid)route->arrived);
  mp_exchange(transfers, count);
  for (int at = 0; at < count; at++)
    mp_free(moves[at].to);
}

void mp_index_map_bcast(const mp_index_map *map, void *rows, size_t row_bytes) {
  mp_index_map_bcast_all(map, &(mp_array_ref){&rows, row_bytes}, 1);
}

void *mp_index_map_answer(const mp_index_map *map, void *answers, size_t row_bytes) {
  void *ghost_rows = mp_alloc(map->ghosts, row_bytes);
  if (mp_ranks() > 1)
    mp_route_answer(&map->to_owners, answers, row_bytes, ghost_rows);
  mp_free(answers);
  return ghost_rows;
}

mp_gid *mp_index_map_follow(const mp_index_map *map, const mp_lid *own_to_new, mp_gid first) {
  const mp_lid requests = (mp_lid)map->to_owners.arrived;
  MP_SCRATCH mp_lid *rows =
      own_to_new ? mp_gather(own_to_new, sizeof *rows, map->request_to_vert, requests) : NULL;
  mp_gid *ids = MP_NEW(mp_gid, requests);
  MP_LAUNCH(mp_rows_to_ids, requests, rows ? rows : map->request_to_vert, first, ids);
  return mp_index_map_answer(map, ids, sizeof *ids);
}

int32_t *mp_index_map_flag_shared(const mp_index_map *map) {
  int32_t *is_shared = MP_NEW_ZEROED(int32_t, mp_index_map_count(map));
  MP_LAUNCH(mp_raise_flags, map->to_owners.arrived, map->request_to_vert, NULL, is_shared);
  if (!mp_failed())
    mp_fill(is_shared + map->own.count, 1, (size_t)map->ghosts * sizeof *is_shared);
  return is_shared;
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

mp_gid *mp_ids_of_rows(mp_row_ids ids, const mp_lid *rows, mp_off count) {
  mp_gid *listed = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_store_ids, count, rows, ids, {listed, true});
  return listed;
}

mp_gid *mp_index_map_to_global(const mp_index_map *map, const mp_lid *list, mp_off count) {
  return mp_ids_of_rows(mp_index_map_ids(map), list, count);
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
