// Choosing cells by a field's values.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

// A closed range over stored numbers. Integers are compared as integers, with signed ones shifted
// by 2^63 so that one unsigned comparison serves both kinds.
typedef struct {
  int bytes;
  bool is_real, is_signed;
  double real_low, real_high;
  uint64_t low, high;
} mp_range;

typedef struct {
  const void *values;
  mp_range range;
  int32_t *is_inside;
} mp_flag_in_range_args;

MP_KERNEL(mp_flag_in_range, row) {
  const mp_range *range = &a->range;
  if (range->is_real) {
    const double value = mp_stored_real(a->values, row, range->bytes);
    a->is_inside[row] = value >= range->real_low && value <= range->real_high;
  } else {
    const uint64_t value = mp_stored_integer(a->values, row, range->bytes, range->is_signed) +
                           (range->is_signed ? MP_SIGN_BIT : 0);
    a->is_inside[row] = value >= range->low && value <= range->high;
  }
}

typedef struct {
  mp_cells cells;
  const int32_t *vert_flags;
  int32_t *cell_flags;
} mp_flag_cells_by_all_verts_args;

MP_KERNEL(mp_flag_cells_by_all_verts, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  int32_t all = 1;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    all &= a->vert_flags[verts[corner]];
  a->cell_flags[cell] = all;
}
