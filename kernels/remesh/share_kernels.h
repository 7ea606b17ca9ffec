// Simplices on their way between ranks.
#pragma once

#include "kernels/mesh/cells.h"
#include "kernels/remesh/complex.h"

typedef struct {
  mp_gid verts[4]; // Global indices, padded with MP_NO_VERT.
  uint64_t label;
} mp_packed_simplex;

typedef struct {
  const mp_simplex *cells;
  const mp_lid *rows;
  mp_row_ids indices;
  mp_packed_simplex *packed;
} mp_pack_simplices_args;

MP_KERNEL(mp_pack_simplices, at) {
  const mp_simplex *cell = &a->cells[a->rows[at]];
  for (int corner = 0; corner < 4; corner++)
    a->packed[at].verts[corner] =
        cell->verts[corner] < 0 ? (mp_gid)MP_NO_VERT : mp_row_id(&a->indices, cell->verts[corner]);
  a->packed[at].label = cell->label;
}

typedef struct {
  const mp_packed_simplex *packed;
  mp_gid *corners;
} mp_list_packed_corners_args;

// Padding repeats the first corner.
MP_KERNEL(mp_list_packed_corners, at) {
  const mp_gid *verts = a->packed[at / 4].verts;
  a->corners[at] = verts[at % 4] < 0 ? verts[0] : verts[at % 4];
}

typedef struct {
  const mp_packed_simplex *packed;
  const mp_lid *corners;
  mp_simplex *cells;
} mp_unpack_simplices_args;

MP_KERNEL(mp_unpack_simplices, at) {
  mp_simplex cell = {{0, 0, 0, 0}, (uint32_t)a->packed[at].label, -1};
  for (int corner = 0; corner < 4; corner++)
    cell.verts[corner] = a->packed[at].verts[corner] < 0 ? MP_NO_VERT : a->corners[4 * at + corner];
  a->cells[at] = cell;
}

typedef struct {
  const mp_packed_simplex *packed;
  const mp_gid *starts; // Of each rank's vertices.
  int ranks, skipped_rank;
  uint64_t *corner_to_rank; // `ranks` where the corner adds none.
} mp_find_corner_ranks_args;

MP_KERNEL(mp_find_corner_ranks, at) {
  uint64_t *ranks = a->corner_to_rank + 4 * at;
  for (int corner = 0; corner < 4; corner++) {
    const int64_t rank = mp_upper_bound(a->starts, a->ranks, a->packed[at].verts[corner]) - 1;
    bool is_new = rank >= 0 && rank != a->skipped_rank;
    for (int earlier = 0; earlier < corner; earlier++)
      is_new &= ranks[earlier] != (uint64_t)rank;
    ranks[corner] = (uint64_t)(is_new ? rank : a->ranks);
  }
}

typedef struct {
  const mp_packed_simplex *packed;
  const mp_lid *copy_to_corner;
  mp_packed_simplex *copies;
} mp_copy_packed_simplices_args;

MP_KERNEL(mp_copy_packed_simplices, at) {
  a->copies[at] = a->packed[a->copy_to_corner[at] / 4];
}

typedef struct {
  mp_complex complex;
  int32_t *is_sent;
  int32_t *ghost_is_used;
} mp_flag_new_border_cells_args;

// Flags the new cells that have a ghost.
MP_KERNEL(mp_flag_new_border_cells, at) {
  const mp_simplex *cell = &a->complex.cells[at];
  bool has_ghost = false;
  for (int corner = 0; corner < 4; corner++)
    if (cell->verts[corner] >= a->complex.owned) {
      has_ghost = true;
      mp_atomic_raise(&a->ghost_is_used[cell->verts[corner] - a->complex.owned]);
    }
  a->is_sent[at] = has_ghost && cell->score < 0;
}

typedef struct {
  const int32_t *is_used;
  mp_gid stand_in;
  mp_gid *indices;
} mp_forget_unused_ghosts_args;

MP_KERNEL(mp_forget_unused_ghosts, ghost) {
  if (!a->is_used[ghost])
    a->indices[ghost] = a->stand_in;
}

typedef struct {
  mp_complex complex;
  const mp_lid *ghost_to_new;
} mp_renumber_ghost_corners_args;

MP_KERNEL(mp_renumber_ghost_corners, at) {
  mp_lid *verts = a->complex.cells[at].verts;
  for (int corner = 0; corner < 4; corner++)
    if (verts[corner] >= a->complex.owned)
      verts[corner] = a->ghost_to_new[verts[corner] - a->complex.owned];
}

typedef struct {
  mp_complex complex;
  int32_t *is_owned;
} mp_flag_owned_cells_args;

MP_KERNEL(mp_flag_owned_cells, at) {
  a->is_owned[at] = mp_owns_cell(&a->complex, &a->complex.cells[at]);
}

typedef struct {
  const mp_simplex *cells;
  uint64_t *keys;
} mp_key_by_first_corner_args;

MP_KERNEL(mp_key_by_first_corner, at) {
  uint32_t lowest = UINT32_MAX;
  for (int corner = 0; corner < 4; corner++)
    lowest = MP_MIN(lowest, (uint32_t)a->cells[at].verts[corner]);
  a->keys[at] = lowest;
}
