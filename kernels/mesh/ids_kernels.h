// Converting between local rows and global ids, and flagging rows.
#pragma once

#include "kernels/array/indices.h"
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
  const mp_lid *rows; // NULL for all rows in turn.
  mp_row_ids ids;
  mp_stored_indices stored;
} mp_store_ids_args;

MP_KERNEL(mp_store_ids, at) {
  mp_store_index(a->stored, at, mp_row_id(&a->ids, a->rows ? a->rows[at] : (mp_lid)at));
}

typedef struct {
  mp_stored_indices stored;
  mp_gid *ids;
} mp_widen_ids_args;

MP_KERNEL(mp_widen_ids, at) {
  a->ids[at] = mp_stored_index(a->stored, at);
}

typedef struct {
  const mp_gid *global_ids;
  mp_row_ids ids;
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

typedef struct {
  const mp_lid *row_to_first;
  int32_t *is_repeated;
} mp_flag_repeated_rows_args;

MP_KERNEL(mp_flag_repeated_rows, row) {
  if (a->row_to_first[row] == row)
    return;
  mp_atomic_raise(&a->is_repeated[row]);
  mp_atomic_raise(&a->is_repeated[a->row_to_first[row]]);
}

typedef struct {
  mp_lid rows;
  mp_lid *row_to_label;
} mp_follow_firsts_args;

// Each row takes the label of its class's first row, which may now be a ghost. No race: the first
// rows' labels do not change.
MP_KERNEL(mp_follow_firsts, row) {
  const mp_lid first = a->row_to_label[row];
  if (first != row && first < a->rows)
    a->row_to_label[row] = a->row_to_label[first];
}

typedef struct {
  const mp_gid *ids, *least_ids;
  const mp_lid *row_to_label;
  mp_gid first;
  mp_gid *indices;
} mp_name_first_rows_args;

// The row with its class's least id gives the class its global index.
MP_KERNEL(mp_name_first_rows, row) {
  const mp_lid label = a->row_to_label[row];
  if (a->ids[row] == a->least_ids[label])
    a->indices[label] = a->first + row;
}
