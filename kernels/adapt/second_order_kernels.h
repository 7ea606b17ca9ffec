// Adding and dropping mid-side nodes.
#pragma once

#include "kernels/adapt/split_kernels.h"
#include "kernels/mesh/deposit_kernels.h"
#include "kernels/mesh/fields_kernels.h"

typedef struct {
  mp_edges edges;
  int32_t *is_marked;
} mp_mark_proper_edges_args;

// An edge from a vertex to itself, as in a hex that stands for a wedge, gets no node of its own.
MP_KERNEL(mp_mark_proper_edges, side) {
  mp_lid ends[2];
  mp_ends_of(&a->edges, side, ends);
  if (ends[0] != ends[1])
    mp_atomic_raise(&a->is_marked[a->edges.side_to_edge[side]]);
}

typedef struct {
  mp_cells cells;
  int32_t *lengths;
  uint8_t *types;
} mp_measure_raised_cells_args;

MP_KERNEL(mp_measure_raised_cells, cell) {
  const int type = a->cells.types[cell], corners = mp_ragged_length(&a->cells.layout, cell);
  a->lengths[cell] = corners + mp_count_edges(type, corners);
  a->types[cell] = mp_quadratic_type_of(type);
}

typedef struct {
  mp_edges edges;
  const mp_lid *old_to_new, *edge_to_midpoint;
  mp_cells raised;
} mp_write_raised_cells_args;

MP_KERNEL(mp_write_raised_cells, cell) {
  const mp_cells *cells = &a->edges.list.cells;
  const int corners = mp_ragged_length(&cells->layout, cell);
  mp_lid *nodes = a->raised.corner_to_vert + mp_ragged_start(&a->raised.layout, cell);
  for (int corner = 0; corner < corners; corner++)
    nodes[corner] = a->old_to_new[mp_cell_verts(cells, cell)[corner]];
  for (int node = corners; node < mp_ragged_length(&a->raised.layout, cell); node++) {
    const mp_lid side = a->edges.first_sides[cell] + node - corners;
    mp_lid ends[2];
    mp_ends_of(&a->edges, side, ends);
    nodes[node] = ends[0] == ends[1] ? a->old_to_new[ends[0]]
                                     : a->edge_to_midpoint[a->edges.side_to_edge[side]];
  }
}

typedef struct {
  mp_stored_field field;
  mp_lid first;
  void *values;
} mp_normalize_rows_args;

MP_KERNEL(mp_normalize_rows, at) {
  const int64_t start = 3 * (a->first + at);
  const mp_vec unit = mp_vec_normalize(mp_vec_of(mp_stored_value(&a->field, start),
                                                 mp_stored_value(&a->field, start + 1),
                                                 mp_stored_value(&a->field, start + 2)));
  for (int axis = 0; mp_vec_norm2(unit) > 0 && axis < 3; axis++)
    mp_store_real(a->values, start + axis, a->field.bytes, mp_vec_along(unit, axis));
}

// A vertex's `uses` count its cells: as a corner in the high half, as another node in the low half.
#define MP_AS_CORNER ((int64_t)1 << 32)

typedef struct {
  mp_cells cells;
  int64_t *uses;
} mp_count_node_uses_args;

MP_KERNEL(mp_count_node_uses, cell) {
  const int length = mp_ragged_length(&a->cells.layout, cell),
            corners = mp_corner_count(a->cells.types[cell], length);
  for (int node = 0; node < length; node++)
    mp_atomic_add_wide(&a->uses[mp_cell_verts(&a->cells, cell)[node]],
                       node < corners ? MP_AS_CORNER : 1);
}

typedef struct {
  const int64_t *uses;
  int32_t *stays;
} mp_flag_all_but_mid_nodes_args;

MP_KERNEL(mp_flag_all_but_mid_nodes, vert) {
  a->stays[vert] = a->uses[vert] == 0 || a->uses[vert] >= MP_AS_CORNER;
}

typedef struct {
  mp_cells cells;
  const int64_t *uses;
  const mp_gid *ids;
  mp_row_ids indices;
  int32_t *counts; // A first pass fills this; a second is given the next two too.
  const mp_off *starts;
  mp_deposit *deposits;
} mp_list_node_shares_args;

// When a node is dropped, each of its cells passes an equal part of its amount to the corners that
// the node lies between.
MP_KERNEL(mp_list_node_shares, cell) {
  const int type = a->cells.types[cell], length = mp_ragged_length(&a->cells.layout, cell),
            corners = mp_corner_count(type, length);
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  int32_t count = 0;
  for (int node = corners; node < length; node++) {
    const int between =
        a->uses[verts[node]] < MP_AS_CORNER ? mp_corners_of_node(type, length, node) : 0;
    int64_t takers = 0;
    for (int corner = 0; corner < corners; corner++)
      takers += between >> corner & 1;
    for (int corner = 0; corner < corners; corner++) {
      if (a->deposits && between >> corner & 1) {
        const mp_deposit deposit = {mp_row_id(&a->indices, verts[corner]), a->ids[verts[node]],
                                    1 / (double)(takers * a->uses[verts[node]]), verts[node]};
        a->deposits[a->starts[cell] + count] = deposit;
      }
      count += between >> corner & 1;
    }
  }
  a->counts[cell] = count;
}
