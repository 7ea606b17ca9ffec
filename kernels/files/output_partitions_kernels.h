// Cutting the mesh into output partitions ("pieces"), a batch at a time. A row's mask has a bit for
// each piece of the batch that holds a copy of it.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

enum { MP_OUTPUT_PARTITIONS_AT_ONCE = 64 };

typedef struct {
  mp_cells cells;
  const int64_t *cell_to_piece;
  int64_t *vert_to_piece;
} mp_claim_verts_args;

// Gives each vertex to the lowest piece among its cells.
MP_KERNEL(mp_claim_verts, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    mp_atomic_lower(&a->vert_to_piece[verts[corner]], a->cell_to_piece[cell]);
}

typedef struct {
  int64_t *vert_to_piece;
  int pieces;
} mp_claim_unused_verts_args;

MP_KERNEL(mp_claim_unused_verts, vert) {
  if (a->vert_to_piece[vert] >= a->pieces)
    a->vert_to_piece[vert] = 0;
}

typedef struct {
  const int64_t *row_to_piece;
  int first_piece;
  uint64_t *masks;
} mp_mask_owners_args;

MP_KERNEL(mp_mask_owners, row) {
  const uint64_t bit = (uint64_t)(a->row_to_piece[row] - a->first_piece);
  a->masks[row] = bit < MP_OUTPUT_PARTITIONS_AT_ONCE ? (uint64_t)1 << bit : 0;
}

typedef struct {
  mp_cells cells;
  const uint64_t *cell_masks;
  uint64_t *vert_masks;
} mp_spread_to_verts_args;

MP_KERNEL(mp_spread_to_verts, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = a->cell_masks[cell] ? mp_ragged_length(&a->cells.layout, cell) : 0;
  for (int corner = 0; corner < corners; corner++)
    mp_atomic_or(&a->vert_masks[verts[corner]], a->cell_masks[cell]);
}

typedef struct {
  mp_cells cells;
  const uint64_t *vert_masks;
  uint64_t *cell_masks;
} mp_spread_to_cells_args;

MP_KERNEL(mp_spread_to_cells, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    a->cell_masks[cell] |= a->vert_masks[verts[corner]];
}

MP_INLINE int32_t mp_count_bits(uint64_t mask) {
  int32_t count = 0;
  for (; mask; mask &= mask - 1)
    count++;
  return count;
}

typedef struct {
  const uint64_t *masks;
  int32_t *counts;
} mp_count_holders_args;

MP_KERNEL(mp_count_holders, row) {
  a->counts[row] = mp_count_bits(a->masks[row]);
}

typedef struct {
  const uint64_t *masks;
  const mp_lid *first_copies;
  uint64_t *copy_to_bit;
} mp_list_holders_args;

MP_KERNEL(mp_list_holders, row) {
  int64_t copy = 0;
  for (uint64_t mask = a->masks[row], bit = 0; mask; mask >>= 1, bit++)
    if (mask & 1)
      a->copy_to_bit[a->first_copies[row] + copy++] = bit;
}

typedef struct {
  const mp_lid *new_to_old;
  const uint64_t *bits;
  const int64_t *old_to_piece;
  int first_piece;
  const uint8_t *earlier_flags; // May be NULL.
  uint8_t *flags;
} mp_flag_copies_args;

// Sets MP_IS_COPY on the rows that another piece owns. VTK's other flags, such as hidden, are kept.
MP_KERNEL(mp_flag_copies, row) {
  const mp_lid old = a->new_to_old[row];
  const unsigned kept = a->earlier_flags ? a->earlier_flags[old] & ~(unsigned)MP_IS_COPY : 0;
  const bool is_own = a->old_to_piece[old] == a->first_piece + (int)a->bits[row];
  a->flags[row] = (uint8_t)(is_own ? kept : kept | MP_IS_COPY);
}

typedef struct {
  const mp_lid *row_to_copy;
  const uint64_t *bits;
  const int64_t *shifts; // For each piece, from a row here to its id there.
  mp_gid *copy_to_id;
} mp_number_copies_args;

// Gives each copy of a vertex its id within its piece.
MP_KERNEL(mp_number_copies, row) {
  a->copy_to_id[a->row_to_copy[row]] = row + a->shifts[a->bits[row]];
}

typedef struct {
  mp_cells cells;
  const uint64_t *bits, *vert_masks;
  const mp_gid *first_copies;
  mp_gid *corner_to_copy;
} mp_choose_copies_args;

// Points each corner at the copy of its vertex that is in the cell's piece.
MP_KERNEL(mp_choose_copies, cell) {
  const uint64_t below = ((uint64_t)1 << a->bits[cell]) - 1;
  const mp_off start = mp_ragged_start(&a->cells.layout, cell);
  for (mp_off at = start; at < start + mp_ragged_length(&a->cells.layout, cell); at++) {
    const mp_lid vert = a->cells.corner_to_vert[at];
    a->corner_to_copy[at] = a->first_copies[vert] + mp_count_bits(a->vert_masks[vert] & below);
  }
}
