#include "kernels/array/primitives.h"

#include "kernels/array/primitives_kernels.h"
#include "kernels/base/host.h"

mp_off *mp_scan_offsets(const int32_t *values, mp_lid count, mp_off *total) {
  mp_off *sums = MP_NEW(mp_off, (int64_t)count + 1);
  *total = 0;
  if (mp_failed())
    return sums;
  mp_backend()->scan_offsets(values, count, sums);
  mp_download(total, sums + count, sizeof *total);
  return sums;
}

mp_lid *mp_scan_rows(const int32_t *values, mp_lid count, mp_lid *total) {
  mp_lid *sums = MP_NEW(mp_lid, (int64_t)count + 1);
  if (!mp_failed())
    mp_backend()->scan_rows(values, count, sums);
  if (total) {
    mp_download(total, sums ? sums + count : NULL, sizeof *total);
    *total = mp_narrow(*total);
  }
  return sums;
}

mp_lid *mp_sort(uint64_t **keys, mp_lid count, int key_bits) {
  uint64_t *const key_buffers[2] = {*keys, MP_NEW(uint64_t, count)};
  mp_lid *const row_buffers[2] = {mp_row_numbers(count), MP_NEW(mp_lid, count)};
  const int sorted = count > 1 && !mp_failed()
                         ? mp_backend()->sort_pairs(key_buffers, row_buffers, count, key_bits)
                         : 0;
  mp_free(key_buffers[!sorted]);
  mp_free(row_buffers[!sorted]);
  *keys = key_buffers[sorted];
  return row_buffers[sorted];
}

mp_lid *mp_group_rows(uint64_t **keys, mp_lid count, int groups, int64_t **starts) {
  mp_lid *sorted_to_old = mp_sort(keys, count, mp_bits_below(groups));
  MP_HOST_SCRATCH int64_t *each_group = MP_HOST_NEW(int64_t, groups + 1);
  for (int group = 0; group <= groups; group++)
    each_group[group] = group;
  *starts = mp_count_below((const int64_t *)*keys, count, each_group, groups + 1);
  return sorted_to_old;
}

mp_lid *mp_invert(const mp_lid *permutation, mp_lid count) {
  mp_lid *inverse = MP_NEW(mp_lid, count);
  MP_LAUNCH(mp_invert_rows, count, permutation, inverse);
  return inverse;
}

void mp_gather_all(const mp_move *moves, int move_count, const mp_lid *new_to_old, mp_lid rows) {
  if (rows == 0 || mp_failed())
    return;
  if (mp_backend()->gather) {
    mp_backend()->gather(moves, move_count, new_to_old, rows);
    return;
  }
  for (const mp_move *move = moves; move < moves + move_count; move++)
    MP_LAUNCH(mp_gather_rows, rows, move->from, move->to, move->row_bytes, new_to_old);
}

void mp_gather_into(void *to, const void *from, size_t row_bytes, const mp_lid *new_to_old,
                    mp_lid rows) {
  mp_gather_all(&(mp_move){from, to, row_bytes}, 1, new_to_old, rows);
}

void *mp_gather(const void *from, size_t row_bytes, const mp_lid *new_to_old, mp_lid rows) {
  void *to = mp_alloc(rows, row_bytes);
  mp_gather_into(to, from, row_bytes, new_to_old, rows);
  return to;
}

void mp_place_into(void *to, const void *from, size_t row_bytes, const mp_lid *old_to_new,
                   mp_lid rows) {
  MP_LAUNCH(mp_place_rows, rows, from, to, row_bytes, old_to_new);
}

mp_lid *mp_row_numbers(mp_lid count) {
  mp_lid *rows = MP_NEW(mp_lid, count);
  MP_LAUNCH(mp_number_rows, count, rows);
  return rows;
}

mp_gid *mp_sequence(mp_gid first, int64_t count) {
  mp_gid *ids = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_number_ids, count, first, ids);
  return ids;
}

int64_t *mp_count_below(const int64_t *values, int64_t count, const int64_t *limits,
                        int limit_count) {
  MP_SCRATCH int64_t *limit_then_place = mp_alloc_from_host(limits, limit_count, sizeof *limits);
  MP_LAUNCH(mp_search_limits, limit_count, values, count, limit_then_place);
  int64_t *places = MP_HOST_NEW(int64_t, limit_count);
  mp_download(places, limit_then_place, (size_t)limit_count * sizeof *places);
  return places;
}
