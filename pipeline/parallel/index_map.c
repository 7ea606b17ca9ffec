#include "pipeline/parallel/index_map.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ghosts_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"

static void drop_ghosts(mp_index_map *verts) {
  MP_FREE(verts->ghost_ids);
  MP_FREE(verts->request_to_vert);
  mp_route_free(&verts->to_owners);
  verts->ghosts = 0;
}

void mp_index_map_free(mp_index_map *verts) {
  drop_ghosts(verts);
  mp_distribution_free(&verts->own);
}

// Returns the ids of other ranks, with their places in the list.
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

static void number_ghosts(mp_index_map *verts, mp_id_list list, mp_lid *local) {
  mp_lid count;
  MP_SCRATCH mp_off *remote_to_place = NULL;
  MP_SCRATCH uint64_t *ids = list_remote_ids(list, &count, &remote_to_place);
  MP_SCRATCH mp_lid *sorted_to_remote = mp_sort(&ids, count, mp_bits_below(verts->own.total));
  MP_SCRATCH int32_t *is_first = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_first_ids, count, ids, is_first);
  MP_SCRATCH mp_lid *firsts_before = mp_scan_rows(is_first, count, &verts->ghosts);
  if (mp_narrow((int64_t)verts->own.count + verts->ghosts) == 0)
    verts->ghosts = 0;
  verts->ghost_ids = MP_NEW(mp_gid, verts->ghosts);
  MP_LAUNCH(mp_number_ghosts, count, .sorted = ids, .firsts_before = firsts_before,
            .sorted_to_remote = sorted_to_remote, .remote_to_place = remote_to_place,
            .owned = verts->own.count, .ghost_ids = verts->ghost_ids, .verts = local);
}

static void tell_owners(mp_index_map *verts) {
  verts->to_owners = mp_route_from_starts(
      mp_count_below(verts->ghost_ids, verts->ghosts, verts->own.starts, mp_ranks() + 1));
  const mp_lid requests = mp_narrow(verts->to_owners.arrived);
  MP_SCRATCH mp_gid *requested = mp_route_send(&verts->to_owners, verts->ghost_ids, sizeof(mp_gid));
  verts->request_to_vert = MP_NEW(mp_lid, requests);
  MP_LAUNCH(mp_ids_to_rows, requests, requested, verts->own.first, verts->request_to_vert);
}

mp_lid *mp_index_map_set_ghosts(mp_index_map *verts, const mp_gid *ids, mp_off count) {
  drop_ghosts(verts);
  mp_lid *local = MP_NEW(mp_lid, count);
  MP_LAUNCH(mp_ids_to_rows, count, ids, verts->own.first, local);
  if (mp_ranks() > 1) {
    number_ghosts(verts, (mp_id_list){ids, count, verts->own.first, verts->own.count}, local);
    tell_owners(verts);
  }
  return local;
}

void mp_index_map_bcast(const mp_index_map *verts, void *rows, size_t row_bytes) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  MP_SCRATCH void *answers =
      mp_gather(rows, row_bytes, verts->request_to_vert, (mp_lid)verts->to_owners.arrived);
  mp_route_answer(&verts->to_owners, answers, row_bytes,
                  (char *)rows + (size_t)verts->own.count * row_bytes);
}

void *mp_index_map_with_ghosts(const mp_index_map *verts, const void *own_rows, size_t row_bytes) {
  void *rows = mp_alloc(mp_index_map_count(verts), row_bytes);
  mp_copy(rows, own_rows, (size_t)verts->own.count * row_bytes);
  mp_index_map_bcast(verts, rows, row_bytes);
  return rows;
}

void mp_index_map_reduce_flags(const mp_index_map *verts, int32_t *flags) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  MP_SCRATCH int32_t *arrived =
      mp_route_send(&verts->to_owners, flags + verts->own.count, sizeof *flags);
  MP_LAUNCH(mp_raise_flags, verts->to_owners.arrived, verts->request_to_vert, arrived, flags);
}

int64_t *mp_index_map_highest(const mp_index_map *verts) {
  int64_t *values = MP_NEW(int64_t, mp_index_map_count(verts));
  mp_fill(values, MP_HIGHEST_BYTE, (size_t)mp_index_map_count(verts) * sizeof *values);
  return values;
}

void mp_index_map_reduce(const mp_index_map *verts, int64_t *rows, int width, mp_op op) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  MP_SCRATCH int64_t *arrived = mp_route_send(
      &verts->to_owners, rows + (int64_t)verts->own.count * width, (size_t)width * sizeof *rows);
  MP_LAUNCH(mp_pool_values, verts->to_owners.arrived, .values = arrived,
            .row_to_pool = verts->request_to_vert, .width = width, .op = op, .pools = rows);
}

void mp_index_map_allreduce(const mp_index_map *verts, int64_t *rows, int width, mp_op op) {
  mp_index_map_reduce(verts, rows, width, op);
  mp_index_map_bcast(verts, rows, (size_t)width * sizeof *rows);
}

mp_gid *mp_index_map_to_global(const mp_index_map *verts, const mp_lid *list, mp_off count) {
  mp_gid *ids = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_verts_to_global, count, list, mp_index_map_ids(verts), ids);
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
