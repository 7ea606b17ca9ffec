// Laying out points, cells and tensors as the output stores them.
#pragma once

#include "kernels/mesh/rows_kernels.h"
#include "kernels/mesh/sets_kernels.h"

typedef struct {
  const uint8_t *types;
  int dimension;
  const uint8_t *values; // If given, cells whose row is the fill value are not chosen.
  size_t row_bytes;
  const uint8_t *marks; // If given, these are chosen too; without `values`, only these.
  int32_t *is_chosen;
} mp_choose_cells_args;

// Flags the cells of a dimension, or of any if it is negative, and counts them.
MP_REDUCER(mp_choose_cells, MP_OP_SUM, cell) {
  const bool has_value = (a->marks && a->marks[cell]) ||
                         (a->values ? !mp_row_is_fill(a->values, cell, a->row_bytes) : !a->marks);
  a->is_chosen[cell] =
      has_value && (a->dimension < 0 || mp_type_dimension(a->types[cell]) == a->dimension);
  return (uint64_t)a->is_chosen[cell];
}

typedef struct {
  mp_memberships rows; // With no words, all cells are members.
  int slot;
  const uint8_t *types;
  int dimension;
  int32_t tag, *tags;
} mp_tag_members_args;

// Tags the members of one dimension that have no tag yet, and counts them.
MP_REDUCER(mp_tag_members, MP_OP_SUM, cell) {
  if (a->tags[cell] >= 0 || mp_type_dimension(a->types[cell]) != a->dimension ||
      (a->rows.words && !mp_sides_in_set(&a->rows, cell, a->slot)))
    return 0;
  a->tags[cell] = a->tag;
  return 1;
}

typedef struct {
  mp_cells cells;
  const uint8_t *type_to_id;
  int32_t *lengths; // A first pass fills this; a second is given the rest instead.
  const mp_off *starts;
  mp_row_ids ids;
  mp_stored_indices stream;
} mp_store_mixed_args;

// Writes XDMF's Mixed topology: each cell's type id, for some its corner count, then its vertices.
MP_KERNEL(mp_store_mixed, cell) {
  const int last_counted_id = 3; // Polyvertex, Polyline and Polygon have a corner count.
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
    mp_store_index(a->stream, a->starts[cell] + head + corner, mp_row_id(&a->ids, verts[corner]));
}

typedef struct {
  const double *points;
  int axes;
  bool as_float32;
  void *stored;
} mp_store_points_args;

MP_KERNEL(mp_store_points, at) {
  const double value = a->points[at / a->axes * 3 + at % a->axes];
  mp_store_real(a->stored, at, a->as_float32 ? 4 : 8, value);
}

typedef struct {
  const void *values;
  int bytes;
  void *stored;
} mp_store_tensor6_args;

// From VTK's xx, yy, zz, xy, yz, xz to XDMF's xx, xy, xz, yy, yz, zz.
MP_KERNEL(mp_store_tensor6, at) {
  const int in_vtk[6] = {0, 3, 5, 1, 4, 2};
  const int64_t from = at - at % 6 + in_vtk[at % 6];
  for (int byte = 0; byte < a->bytes; byte++)
    ((uint8_t *)a->stored)[at * a->bytes + byte] =
        ((const uint8_t *)a->values)[from * a->bytes + byte];
}
