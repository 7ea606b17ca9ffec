// Converting between local rows and global ids, and flagging rows.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

typedef struct {
  const mp_lid *rows;
  mp_gid first;
  mp_gid *ids;
} mp_rows_to_ids_args;

MP_KERNEL(mp_rows_to_ids, at) {
  a->ids[at] = a->first + a->rows[at];
}

typedef struct {
  const mp_gid *ids;
  mp_gid first;
  mp_lid *rows;
} mp_ids_to_rows_args;

MP_KERNEL(mp_ids_to_rows, at) {
  a->rows[at] = (mp_lid)(a->ids[at] - a->first);
}

typedef struct {
  const mp_lid *corner_to_vert;
  const mp_gid *vert_to_id;
  mp_gid *corner_to_id;
} mp_look_up_corners_args;

MP_KERNEL(mp_look_up_corners, corner) {
  a->corner_to_id[corner] = a->vert_to_id[a->corner_to_vert[corner]];
}

typedef struct {
  const mp_lid *list;
  mp_vert_ids ids;
  mp_gid *global_ids;
} mp_verts_to_global_args;

MP_KERNEL(mp_verts_to_global, at) {
  a->global_ids[at] = mp_vert_id(&a->ids, a->list[at]);
}

typedef struct {
  const mp_gid *global_ids;
  mp_vert_ids ids;
  mp_lid ghosts;
  mp_lid *list;
} mp_find_verts_args;

MP_KERNEL(mp_find_verts, at) {
  a->list[at] = mp_vert_with_id(&a->ids, a->ghosts, a->global_ids[at]);
}

typedef struct {
  const mp_lid *places;
  const int32_t *flags; // One for each place; NULL raises them all.
  int32_t *raised;
} mp_raise_flags_args;

MP_KERNEL(mp_raise_flags, at) {
  if (!a->flags || a->flags[at])
    mp_atomic_raise(&a->raised[a->places[at]]);
}

typedef struct {
  const mp_gid *ids, *starts;
  int ranges;
  uint64_t *owners;
} mp_find_owners_args;

// For each id, the range that holds it, given the ranges' ascending starts.
MP_KERNEL(mp_find_owners, at) {
  a->owners[at] = (uint64_t)mp_upper_bound(a->starts, a->ranges, a->ids[at]) - 1;
}

typedef struct {
  const mp_lid *row_to_lowest;
  int32_t *is_lowest;
} mp_flag_lowest_rows_args;

MP_KERNEL(mp_flag_lowest_rows, row) {
  a->is_lowest[row] = a->row_to_lowest[row] == row;
}

typedef struct {
  const mp_gid *row_to_lowest_id;
  mp_gid first;
  int32_t *is_lowest;
} mp_flag_lowest_ids_args;

MP_KERNEL(mp_flag_lowest_ids, row) {
  a->is_lowest[row] = a->row_to_lowest_id[row] == a->first + row;
}

typedef struct {
  const mp_gid *row_to_id;
  mp_gid first;
} mp_count_redirected_args;

// Counts the rows that map to an id other than their own.
MP_REDUCER(mp_count_redirected, MP_OP_SUM, row) {
  return a->row_to_id[row] != a->first + row;
}

typedef struct {
  mp_cells cells;
  mp_type_set types;
  mp_lid verts; // Only the first `verts` vertices have a flag.
  int32_t *flags;
} mp_flag_verts_of_types_args;

MP_KERNEL(mp_flag_verts_of_types, cell) {
  if (!(a->types & MP_TYPE_BIT(a->cells.types[cell])))
    return;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    if (verts[corner] < a->verts)
      mp_atomic_raise(&a->flags[verts[corner]]);
}

typedef struct {
  mp_cells cells;
  const mp_gid *vert_labels;
  mp_gid *cell_labels;
} mp_label_cells_args;

// Gives each cell the label of its first vertex.
MP_KERNEL(mp_label_cells, cell) {
  a->cell_labels[cell] = a->vert_labels[mp_cell_verts(&a->cells, cell)[0]];
}
