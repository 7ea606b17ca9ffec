#include "kernels/array/compact.h"

#include "kernels/array/compact_kernels.h"
#include "kernels/base/host.h"

mp_row_map mp_row_map_create(const int32_t *counts, const mp_lid *row_to_kept, mp_lid rows) {
  mp_row_map map = {.old_rows = rows};
  if (mp_backend()->map_rows && rows > 0 && !mp_failed()) {
    mp_backend()->map_rows(counts, row_to_kept, &map);
    return map;
  }
  map.old_to_new = mp_scan_rows(counts, rows, &map.new_rows);
  map.new_to_old = MP_NEW(mp_lid, map.new_rows);
  MP_LAUNCH(mp_link_rows, rows, counts, row_to_kept, map.old_to_new, map.new_to_old);
  return map;
}

void mp_row_map_free(mp_row_map *map) {
  MP_FREE(map->old_to_new);
  MP_FREE(map->new_to_old);
}

void *mp_array_ref_rows(const mp_array_ref *array) {
  void *rows;
  memcpy(&rows, array->variable, sizeof rows);
  return rows;
}

void mp_row_map_apply(const mp_row_map *map, const mp_array_ref *arrays, int array_count) {
  mp_arrays_gather(arrays, array_count, map->new_to_old, map->new_rows, map->new_rows);
}

void mp_arrays_gather(const mp_array_ref *arrays, int array_count, const mp_lid *new_to_old,
                      mp_lid rows, mp_lid capacity) {
  MP_HOST_SCRATCH mp_move *moves = MP_HOST_NEW(mp_move, array_count);
  for (int at = 0; at < array_count; at++) {
    const size_t row_bytes = arrays[at].row_bytes;
    moves[at] = (mp_move){mp_array_ref_rows(&arrays[at]), mp_alloc(capacity, row_bytes), row_bytes};
  }
  mp_gather_all(moves, array_count, new_to_old, rows);
  for (int at = 0; at < array_count; at++) {
    mp_free(moves[at].from);
    memcpy(arrays[at].variable, &moves[at].to, sizeof(void *));
  }
}

void mp_corners_rewrite(const mp_lid *from, mp_off corners, const mp_lid *old_to_new,
                        const int32_t *corner_to_copy, mp_lid *to) {
  if (corners == 0 || mp_failed())
    return;
  const mp_rewrite_corners_args args = {from, old_to_new, corner_to_copy, to};
  if (mp_backend()->rewrite_corners)
    mp_backend()->rewrite_corners(corners, &args);
  else
    mp_rewrite_corners(corners, args);
}
