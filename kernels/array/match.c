#include "kernels/array/match.h"

#include "kernels/array/match_kernels.h"
#include "kernels/backend/memory.h"

mp_lid *mp_row_keys_match(const mp_row_keys *keys) {
  const mp_lid rows = keys->layout.rows;
  const uint32_t slots = 2 * (uint32_t)rows; // Half full at most, so that probes stay short.
  MP_SCRATCH mp_lid *slot_to_row = MP_NEW(mp_lid, slots);
  mp_fill(slot_to_row, MP_EMPTY_SLOT, slots * sizeof *slot_to_row);
  uint32_t *slot_then_lowest = MP_NEW(uint32_t, rows);
  MP_LAUNCH(mp_insert_keys, rows, *keys, slot_to_row, slots, slot_then_lowest);
  MP_LAUNCH(mp_read_slots, rows, slot_to_row, slot_then_lowest);
  return (mp_lid *)slot_then_lowest;
}

mp_row_map mp_row_map_of_firsts(const mp_lid *row_to_first, mp_lid rows) {
  MP_SCRATCH int32_t *is_first = MP_NEW(int32_t, rows);
  MP_LAUNCH(mp_flag_lowest_rows, rows, row_to_first, is_first);
  return mp_row_map_create(is_first, NULL, rows);
}

uint64_t *mp_row_keys_bucket(const mp_row_keys *keys, int buckets) {
  uint64_t *row_to_bucket = MP_NEW(uint64_t, keys->layout.rows);
  MP_LAUNCH(mp_bucket_keys, keys->layout.rows, *keys, (uint64_t)buckets, row_to_bucket);
  return row_to_bucket;
}
