#pragma once

#include "kernels/array/ragged.h"
#include "kernels/backend/launch.h"

typedef struct {
  mp_ragged layout;
  const mp_lid *new_to_old; // NULL for every row
  int32_t *lengths;
} mp_measure_rows_args;

MP_KERNEL(mp_measure_rows, row) {
  a->lengths[row] = mp_ragged_length(&a->layout, a->new_to_old ? a->new_to_old[row] : row);
}

typedef struct {
  mp_ragged old_layout, new_layout;
  const uint32_t *from;
  uint32_t *to;
  int item_words;
  const mp_lid *new_to_old;
} mp_gather_ragged_rows_args;

MP_KERNEL(mp_gather_ragged_rows, row) {
  const uint32_t *from =
      a->from + mp_ragged_start(&a->old_layout, a->new_to_old[row]) * a->item_words;
  uint32_t *to = a->to + mp_ragged_start(&a->new_layout, row) * a->item_words;
  const int64_t words = (int64_t)mp_ragged_length(&a->new_layout, row) * a->item_words;
  for (int64_t word = 0; word < words; word++)
    to[word] = from[word];
}
