// Rows of varying length, laid end to end: the corners of cells, or the words of keys.
#pragma once

#include "kernels/base/base.h"

MP_BEGIN_C

typedef struct {
  mp_lid rows;
  int32_t width;   // The length of every row, on every rank; 0 if they vary.
  mp_off items;    // In all rows together.
  mp_off *offsets; // rows + 1 of them, or NULL if `width` is set.
} mp_ragged;

MP_INLINE mp_off mp_ragged_start(const mp_ragged *layout, int64_t row) {
  return layout->width ? row * layout->width : layout->offsets[row];
}

MP_INLINE int mp_ragged_length(const mp_ragged *layout, int64_t row) {
  return layout->width ? layout->width : (int)(layout->offsets[row + 1] - layout->offsets[row]);
}

mp_ragged mp_ragged_uniform(mp_lid rows, int32_t width);
mp_ragged mp_ragged_from_lengths(const int32_t *lengths, mp_lid rows);

// The same without a wait for the GPU, where the sum of the lengths is known.
mp_ragged mp_ragged_of_known_size(const int32_t *lengths, mp_lid rows, mp_off items);
int32_t *mp_ragged_lengths(const mp_ragged *layout);
mp_ragged mp_ragged_copy(const mp_ragged *layout);
void mp_ragged_free(mp_ragged *layout);

// The index of the first item of each of these rows.
MP_HOST int64_t *mp_ragged_item_starts(const mp_ragged *layout, MP_HOST const int64_t *rows,
                                       int count);

// Returns the items of the rows that new_to_old lists, and their layout in `gathered`.
void *mp_ragged_gather(const mp_ragged *layout, const void *items, size_t item_bytes,
                       const mp_lid *new_to_old, mp_lid rows, mp_ragged *gathered);

MP_END_C
