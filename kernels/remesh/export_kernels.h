// From a complex back to a mesh, in an order that does not depend on the ranks.
#pragma once

#include "kernels/array/small_sort.h"
#include "kernels/mesh/cells.h"
#include "kernels/remesh/complex.h"

typedef struct {
  const mp_vertex *verts;
  mp_gid *ids;
  int32_t *is_old;
} mp_read_vertex_ids_args;

MP_KERNEL(mp_read_vertex_ids, vert) {
  a->ids[vert] = a->verts[vert].id;
  a->is_old[vert] = a->verts[vert].id < MP_FIRST_NEW_ID;
}

typedef struct {
  const uint64_t *keys;
  int id_bits;
  mp_gid *ids;
} mp_prefix_ids_args;

MP_KERNEL(mp_prefix_ids, vert) {
  a->ids[vert] |= (mp_gid)(a->keys[vert] << a->id_bits);
}

// The cells come in three runs.
enum { MP_RUN_OF_TOP_CELLS, MP_RUN_OF_FROZEN_CELLS, MP_RUN_OF_FACETS };

// A cell is written by the owner of its corner with the lowest new id.
MP_INLINE bool mp_is_written_by(const mp_complex *complex, const mp_gid *ids,
                                const mp_simplex *cell, int64_t vert) {
  bool is_lowest = mp_is_top_cell(complex, cell) || cell->label & MP_IS_FACET;
  for (int corner = 0; corner <= mp_dimension_of(cell); corner++)
    is_lowest &= ids[cell->verts[corner]] >= ids[vert];
  return is_lowest;
}

typedef struct {
  mp_complex complex;
  const mp_gid *ids;
  int32_t *counts;
} mp_count_written_cells_args;

// Counts the cells that each vertex writes. Returns the highest count.
MP_REDUCER(mp_count_written_cells, MP_OP_MAX, vert) {
  const mp_star star = mp_star_of(&a->complex, vert);
  int count = 0;
  for (int at = 0; at < star.count; at++)
    count += mp_is_written_by(&a->complex, a->ids, &a->complex.cells[star.cells[at]], vert);
  a->counts[vert] = count;
  return (uint64_t)count;
}

typedef struct {
  mp_complex complex;
  const mp_gid *ids;
  const mp_lid *firsts;
  mp_gid most, run_length;
  mp_lid *written_to_cell;
  mp_gid *cell_ids;
} mp_order_written_cells_args;

MP_INLINE int64_t mp_written_key(mp_lid at, const mp_order_written_cells_args *a) {
  const mp_simplex *cell = &a->complex.cells[at];
  uint64_t key = cell->label;
  for (int corner = 0; corner <= mp_dimension_of(cell); corner++)
    key = mp_hash(key + (uint64_t)a->ids[cell->verts[corner]]);
  return (int64_t)key;
}

MP_DEFINE_SMALL_SORT(mp_sort_written, mp_lid, const mp_order_written_cells_args *, mp_written_key)

MP_KERNEL(mp_order_written_cells, vert) {
  const mp_star star = mp_star_of(&a->complex, vert);
  mp_lid *written = a->written_to_cell + a->firsts[vert];
  int count = 0;
  for (int at = 0; at < star.count; at++)
    if (mp_is_written_by(&a->complex, a->ids, &a->complex.cells[star.cells[at]], vert))
      written[count++] = star.cells[at];
  mp_sort_written(written, count, a);
  for (int at = 0; at < count; at++) {
    const bool is_facet = a->complex.cells[written[at]].label & MP_IS_FACET;
    a->cell_ids[a->firsts[vert] + at] =
        (is_facet ? MP_RUN_OF_FACETS : MP_RUN_OF_TOP_CELLS) * a->run_length +
        a->ids[vert] * a->most + at;
  }
}

// The cells to write: simplices of the complex, and after them the mesh's frozen cells.
typedef struct {
  mp_complex complex;
  mp_lid simplices;
  const mp_lid *sources; // Rows of the one or the other.
  const mp_lid *order;   // The place in `sources` of each new cell; NULL if it is the same.
  mp_cells old;
} mp_written_cells;

// Returns the new cell's simplex, or NULL for a frozen cell.
MP_INLINE const mp_simplex *mp_written_source(const mp_written_cells *written, int64_t cell,
                                              mp_lid *row) {
  const int64_t at = written->order ? written->order[cell] : cell;
  *row = written->sources[at];
  return at < written->simplices ? &written->complex.cells[*row] : NULL;
}

typedef struct {
  mp_written_cells written;
  uint8_t *types;
  int32_t *lengths;
} mp_type_written_cells_args;

MP_KERNEL(mp_type_written_cells, cell) {
  mp_lid row;
  const mp_simplex *simplex = mp_written_source(&a->written, cell, &row);
  const int length =
      simplex ? mp_dimension_of(simplex) + 1 : mp_ragged_length(&a->written.old.layout, row);
  a->lengths[cell] = length;
  a->types[cell] = !simplex      ? a->written.old.types[row]
                   : length == 4 ? (uint8_t)MP_TET
                   : length == 3 ? (uint8_t)MP_TRIANGLE
                                 : (uint8_t)MP_LINE;
}

typedef struct {
  mp_written_cells written;
  const mp_lid *old_to_new; // For the complex's vertices, and then for the mesh's.
  mp_lid complex_verts;
  const int32_t *is_turned; // May be NULL.
  mp_cells cells;
} mp_connect_written_cells_args;

MP_KERNEL(mp_connect_written_cells, cell) {
  mp_lid row;
  const mp_simplex *simplex = mp_written_source(&a->written, cell, &row);
  const mp_lid *from = simplex ? simplex->verts : mp_cell_verts(&a->written.old, row);
  mp_lid *to = a->cells.corner_to_vert + mp_ragged_start(&a->cells.layout, cell);
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    to[corner] = a->old_to_new[from[corner] + (simplex ? 0 : a->complex_verts)];
  if (a->is_turned && a->is_turned[cell])
    MP_SWAP(to[0], to[1]);
}
