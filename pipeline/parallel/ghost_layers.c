#include "pipeline/parallel/ghost_layers.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/exchange.h"

mp_lid mp_ghost_layers_count(const mp_ghost_layers *map, int depth) {
  int64_t count = map->own.count;
  for (int layer = 0; layer < MP_MIN(depth, map->depth); layer++)
    count += map->layers[layer].ghosts;
  return mp_narrow(count);
}

mp_layered_ids mp_ghost_layers_ids(const mp_ghost_layers *map) {
  mp_layered_ids ids = {.all = {map->own.first, map->own.count, map->ghost_ids}};
  for (int layer = 0; layer < map->depth; layer++)
    ids.ghosts[layer] = map->layers[layer].ghosts;
  return ids;
}

void mp_ghost_layers_free(mp_ghost_layers *map) {
  for (int layer = 0; layer < map->depth; layer++) {
    map->layers[layer].own = (mp_distribution){0};
    mp_index_map_free(&map->layers[layer]);
  }
  mp_distribution_free(&map->own);
  mp_free(map->ghost_ids);
  *map = (mp_ghost_layers){0};
}

mp_lid *mp_ghost_layers_add(mp_ghost_layers *map, mp_stored_indices ids, mp_off count) {
  const mp_lid earlier = mp_ghost_layers_count(map, map->depth) - map->own.count;
  mp_lid *local = MP_NEW(mp_lid, count);
  MP_SCRATCH mp_gid *unknown = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_find_known_ids, count, ids, mp_ghost_layers_ids(map), local, unknown);
  mp_index_map *layer = &map->layers[map->depth++];
  *layer = (mp_index_map){.own = map->own};
  MP_SCRATCH mp_lid *in_layer = mp_index_map_set_ghosts(layer, unknown, count);
  MP_LAUNCH(mp_take_new_ghosts, count, in_layer, earlier, local);
  MP_SCRATCH mp_gid *old = map->ghost_ids;
  map->ghost_ids = mp_join(old, earlier, layer->ghost_ids, layer->ghosts, sizeof *old);
  return local;
}

void mp_ghost_layers_bcast(const mp_ghost_layers *map, const mp_layered_array *arrays, int count) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  MP_HOST_SCRATCH mp_move *moves = MP_HOST_NEW(mp_move, map->depth * count);
  MP_HOST_SCRATCH mp_exchanged_rows *transfers = MP_HOST_NEW(mp_exchanged_rows, map->depth * count);
  int end = 0;
  for (int layer = 0; layer < map->depth; layer++) {
    const mp_route *route = &map->layers[layer].to_owners;
    const size_t first_row = (size_t)mp_ghost_layers_count(map, layer);
    const int first = end;
    for (const mp_layered_array *array = arrays; array < arrays + count; array++) {
      if (layer >= array->depth)
        continue;
      moves[end] =
          (mp_move){array->rows, mp_alloc(route->arrived, array->row_bytes), array->row_bytes};
      transfers[end] = (mp_exchanged_rows){
          {moves[end].to, route->arrived_starts},
          {(char *)array->rows + first_row * array->row_bytes, route->sent_starts},
          array->row_bytes};
      end++;
    }
    if (end > first)
      mp_gather_all(moves + first, end - first, map->layers[layer].request_to_vert,
                    (mp_lid)route->arrived);
  }
  mp_exchange(transfers, end);
  for (int at = 0; at < end; at++)
    mp_free(moves[at].to);
}
