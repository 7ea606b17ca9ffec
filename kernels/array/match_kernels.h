// Equal keys meet in one slot of a hash table, which keeps the first of their rows. Which slot
// a key gets depends on timing; the row that the slot ends with does not.
#pragma once

#include "kernels/array/match.h"
#include "kernels/backend/launch.h"

enum { MP_EMPTY_SLOT = -1 };

MP_INLINE uint64_t mp_key_word(const mp_row_keys *keys, mp_off at) {
  if (keys->are_reals)
    return mp_bits_of(((const double *)keys->words)[at] + 0.0); // -0 + 0 is 0.
  return ((const uint64_t *)keys->words)[at];
}

MP_INLINE uint64_t mp_key_hash(const mp_row_keys *keys, int64_t row) {
  const mp_off start = mp_ragged_start(&keys->layout, row);
  const int length = mp_ragged_length(&keys->layout, row);
  uint64_t hash = 0;
  for (int at = 0; at < length; at++)
    hash = mp_hash(hash + mp_key_word(keys, start + at));
  return hash;
}

MP_INLINE bool mp_row_keys_equal(const mp_row_keys *keys, int64_t row, int64_t other) {
  const int length = mp_ragged_length(&keys->layout, row);
  if (length != mp_ragged_length(&keys->layout, other))
    return false;
  const mp_off start = mp_ragged_start(&keys->layout, row);
  const mp_off other_start = mp_ragged_start(&keys->layout, other);
  for (int at = 0; at < length; at++)
    if (mp_key_word(keys, start + at) != mp_key_word(keys, other_start + at))
      return false;
  return true;
}

typedef struct {
  mp_row_keys keys;
  mp_lid *slot_to_row;
  uint32_t slots;
  uint32_t *row_to_slot;
} mp_insert_keys_args;

// Finds or claims the slot of each row's key, by linear probing.
MP_KERNEL(mp_insert_keys, row) {
  uint32_t slot = (uint32_t)((mp_key_hash(&a->keys, row) >> 32) * a->slots >> 32);
  for (;; slot = slot + 1 < a->slots ? slot + 1 : 0) {
    mp_lid holder = mp_atomic_swap_if(&a->slot_to_row[slot], MP_EMPTY_SLOT, (mp_lid)row);
    if (holder == MP_EMPTY_SLOT)
      break;
    if (mp_row_keys_equal(&a->keys, row, holder)) {
      const mp_gid *ids = a->keys.ids;
      if (!ids && row < holder)
        mp_atomic_min(&a->slot_to_row[slot], (mp_lid)row);
      for (mp_lid seen = MP_EMPTY_SLOT; ids && seen != holder && ids[row] < ids[holder];) {
        seen = holder;
        holder = mp_atomic_swap_if(&a->slot_to_row[slot], seen, (mp_lid)row);
      }
      break;
    }
  }
  a->row_to_slot[row] = slot;
}

typedef struct {
  const mp_lid *slot_to_row;
  uint32_t *slot_then_lowest;
} mp_read_slots_args;

MP_KERNEL(mp_read_slots, row) {
  a->slot_then_lowest[row] = (uint32_t)a->slot_to_row[a->slot_then_lowest[row]];
}

typedef struct {
  mp_row_keys keys;
  uint64_t buckets;
  uint64_t *row_to_bucket;
} mp_bucket_keys_args;

// Uses the hash's low bits. The table uses the high ones, so a bucket's keys still spread over it.
MP_KERNEL(mp_bucket_keys, row) {
  a->row_to_bucket[row] = (mp_key_hash(&a->keys, row) & UINT32_MAX) * a->buckets >> 32;
}

typedef struct {
  const mp_lid *row_to_lowest;
  int32_t *is_lowest;
} mp_flag_lowest_rows_args;

MP_KERNEL(mp_flag_lowest_rows, row) {
  a->is_lowest[row] = a->row_to_lowest[row] == row;
}
