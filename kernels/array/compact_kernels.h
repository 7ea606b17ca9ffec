#pragma once

#include "kernels/backend/launch.h"

typedef struct {
  const int32_t *counts;
  const mp_lid *row_to_kept;
  mp_lid *old_to_new; // Arrives as the scan of the counts.
  mp_lid *new_to_old;
} mp_link_rows_args;

// Completes a row map. No race: only removed rows' entries change, and only kept rows' are read.
MP_KERNEL(mp_link_rows, row) {
  const int32_t count = a->counts[row];
  if (count > 0) {
    mp_lid *copies = a->new_to_old + a->old_to_new[row];
    for (int32_t copy = 0; copy < count; copy++)
      copies[copy] = (mp_lid)row;
  } else if (a->row_to_kept) {
    a->old_to_new[row] = a->old_to_new[a->row_to_kept[row]];
  }
}

typedef struct mp_rewrite_corners_args {
  const mp_lid *from, *old_to_new;
  const int32_t *corner_to_copy;
  mp_lid *to;
} mp_rewrite_corners_args;

MP_KERNEL(mp_rewrite_corners, corner) {
  const int32_t copy = a->corner_to_copy ? a->corner_to_copy[corner] : 0;
  a->to[corner] = a->old_to_new[a->from[corner]] + copy;
}
