// Distributing vertices and cells to the ranks, by their place on the Hilbert curve.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

typedef struct {
  const uint64_t *keys;
  const int64_t *splitters;
  int cuts;
  uint64_t *row_to_part;
} mp_count_cuts_args;

MP_KERNEL(mp_count_cuts, row) {
  a->row_to_part[row] = (uint64_t)mp_upper_bound(a->splitters, a->cuts, (int64_t)a->keys[row]);
}

typedef struct {
  const uint64_t *keys;
  uint64_t key;
  int32_t *has_key;
} mp_flag_key_args;

MP_KERNEL(mp_flag_key, row) {
  a->has_key[row] = a->keys[row] == a->key;
}

typedef struct {
  const uint64_t *parts;
  uint64_t first_part;
  const mp_lid *rows;
  uint64_t *row_to_part;
} mp_place_parts_args;

MP_KERNEL(mp_place_parts, at) {
  a->row_to_part[a->rows[at]] = a->first_part + a->parts[at];
}

typedef struct {
  mp_cells cells;
  const mp_lid *sample_to_cell;
  mp_lid *sample_to_vert;
} mp_take_first_corners_args;

MP_KERNEL(mp_take_first_corners, sample) {
  a->sample_to_vert[sample] = mp_cell_verts(&a->cells, a->sample_to_cell[sample])[0];
}

typedef struct {
  mp_cells cells;
  const uint64_t *vert_to_rank;
  uint64_t *cell_to_rank;
} mp_find_cell_owners_args;

// A cell goes to the lowest rank that owns one of its vertices.
MP_KERNEL(mp_find_cell_owners, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  uint64_t lowest = MP_NOTHING;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    lowest = MP_MIN(lowest, a->vert_to_rank[verts[corner]]);
  a->cell_to_rank[cell] = lowest;
}

typedef struct {
  mp_cells cells;
  mp_lid owned;
  const uint64_t *ghost_to_rank;
  int32_t *counts;            // The first pass counts the ranks.
  const mp_lid *first_copies; // NULL in the first pass.
  uint64_t *copy_to_rank;     // Likewise. The second pass lists the ranks here.
} mp_find_ghost_ranks_args;

// Counts or lists the ranks that own a cell's ghost vertices, in ascending order.
MP_KERNEL(mp_find_ghost_ranks, cell) {
  if (a->copy_to_rank && a->counts[cell] == 0)
    return;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  int32_t count = 0;
  for (uint64_t from = 0;; count++) {
    uint64_t next = MP_NOTHING;
    for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
      if (verts[corner] >= a->owned && a->ghost_to_rank[verts[corner] - a->owned] >= from)
        next = MP_MIN(next, a->ghost_to_rank[verts[corner] - a->owned]);
    if (next == MP_NOTHING)
      break;
    if (a->copy_to_rank)
      a->copy_to_rank[a->first_copies[cell] + count] = next;
    from = next + 1;
  }
  a->counts[cell] = count;
}
