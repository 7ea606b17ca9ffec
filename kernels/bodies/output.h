// Arranging the mesh for XDMF's grids and VTKHDF's partitions.
#pragma once

#include "kernels/bodies/rows.h"

typedef struct {
  const uint8_t *types;
  int dimension;
  const uint8_t *values; // If given, cells whose row is the fill value are not chosen.
  size_t row_bytes;
  int32_t *is_chosen;
} mp_choose_cells_args;

MP_REDUCER(mp_choose_cells, MP_SUM, cell) {
  const bool has_value = !a->values || !mp_row_is_fill(a->values, cell, a->row_bytes);
  a->is_chosen[cell] =
      has_value && (a->dimension < 0 || mp_type_dimension(a->types[cell]) == a->dimension);
  return (uint64_t)a->is_chosen[cell];
}

typedef struct {
  mp_cells cells;
  const uint8_t *type_to_id;
  int32_t *lengths; // Either this, or the rest.
  const mp_off *starts;
  mp_vert_ids ids;
  mp_stored_indices stream;
} mp_store_mixed_args;

MP_KERNEL(mp_store_mixed, cell) {
  const int last_counted_id = 3; // These kinds give their number of corners.
  const int id = a->type_to_id[a->cells.types[cell]],
            corners = mp_ragged_length(&a->cells.layout, cell);
  const int head = id <= last_counted_id ? 2 : 1;
  if (a->lengths) {
    a->lengths[cell] = head + corners;
    return;
  }
  mp_store_index(a->stream, a->starts[cell] + head - 1, corners);
  mp_store_index(a->stream, a->starts[cell], id);
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  for (int corner = 0; corner < corners; corner++)
    mp_store_index(a->stream, a->starts[cell] + head + corner, mp_vert_id(&a->ids, verts[corner]));
}

typedef struct {
  const double *points;
  int axes;
  bool as_float32;
  void *stored;
} mp_store_points_args;

MP_KERNEL(mp_store_points, at) {
  const double value = a->points[at / a->axes * 3 + at % a->axes];
  if (a->as_float32)
    ((float *)a->stored)[at] = (float)value;
  else
    ((double *)a->stored)[at] = value;
}

typedef struct {
  mp_cells cells;
  const uint64_t *vert_to_bin;
  mp_lid *cell_to_bin;
  int32_t *bin_sizes;
} mp_bin_cells_args;

MP_KERNEL(mp_bin_cells, cell) {
  a->cell_to_bin[cell] = (mp_lid)a->vert_to_bin[mp_cell_verts(&a->cells, cell)[0]];
  mp_atomic_add(&a->bin_sizes[a->cell_to_bin[cell]], 1);
}

typedef struct {
  mp_cells cells;
  const int32_t *labels;
  int32_t label; // Negative for every cell.
  int32_t *is_touched;
} mp_touch_verts_args;

MP_KERNEL(mp_touch_verts, cell) {
  if (a->label >= 0 && a->labels[cell] != a->label)
    return;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    mp_atomic_raise(&a->is_touched[verts[corner]]);
}

typedef struct {
  mp_cells cells;
  const int32_t *is_touched, *cell_to_piece;
  int32_t piece;
  int32_t *is_held;
  uint8_t *is_copy;
} mp_hold_cells_args;

MP_KERNEL(mp_hold_cells, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  int32_t is_held = 0;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    is_held |= a->is_touched[verts[corner]];
  a->is_held[cell] = is_held;
  a->is_copy[cell] = a->cell_to_piece[cell] != a->piece;
}

typedef struct {
  const int32_t *is_touched;
  const int32_t *is_used;
  int32_t *is_claimed, *is_held;
  uint8_t *is_copy;
} mp_claim_verts_args;

// A vertex belongs to the first piece whose own cells touch it; an unused one, to the first piece.
MP_KERNEL(mp_claim_verts, vert) {
  const bool is_own = !a->is_claimed[vert] && (a->is_touched[vert] || !a->is_used[vert]);
  a->is_claimed[vert] |= is_own;
  a->is_held[vert] |= is_own;
  a->is_copy[vert] = !is_own;
}

typedef struct {
  const uint8_t *earlier;
  uint8_t *flags;
} mp_keep_hidden_flags_args;

MP_KERNEL(mp_keep_hidden_flags, row) {
  a->flags[row] |= a->earlier[row] & (uint8_t)~1U;
}
