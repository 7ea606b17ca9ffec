// Connected parts. The shape of the union-find forest depends on timing; which vertices share a
// tree does not, and that is all that is read from it.
#pragma once

#include "kernels/cells.h"
#include "kernels/launch.h"

// Parents have lower indices, and only ever fall, so halving the path is safe beside other threads.
MP_INLINE mp_lid mp_find_root(mp_lid *parents, mp_lid vert) {
  for (;;) {
    const mp_lid parent = mp_atomic_load(&parents[vert]),
                 grandparent = mp_atomic_load(&parents[parent]);
    if (parent == grandparent)
      return parent;
    mp_atomic_min(&parents[vert], grandparent);
    vert = grandparent;
  }
}

typedef struct {
  mp_cells cells;
  mp_lid *parents;
} mp_unite_corners_args;

MP_KERNEL(mp_unite_corners, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  for (int corner = 1; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    for (;;) {
      const mp_lid first = mp_find_root(a->parents, verts[0]),
                   second = mp_find_root(a->parents, verts[corner]);
      const mp_lid high = MP_MAX(first, second);
      if (first == second ||
          mp_atomic_swap_if(&a->parents[high], high, MP_MIN(first, second)) == high)
        break;
    }
}

typedef struct {
  mp_lid *parents, *vert_to_root;
} mp_find_roots_args;

MP_KERNEL(mp_find_roots, vert) {
  a->vert_to_root[vert] = mp_find_root(a->parents, (mp_lid)vert);
}

typedef struct {
  const mp_lid *vert_to_root;
  const mp_gid *labels;
  mp_gid *root_labels;
} mp_lower_root_labels_args;

// Nonzero if any label fell.
MP_REDUCER(mp_lower_root_labels, MP_ANY_BITS, vert) {
  return mp_atomic_lower(&a->root_labels[a->vert_to_root[vert]], a->labels[vert]);
}

enum { MP_TALLY_BATCH = 32 }; // Most cells are in one part, and would all wait on its counter.

typedef struct {
  mp_cells cells;
  const mp_lid *vert_to_part;
  int64_t *sizes;
} mp_tally_cells_args;

MP_KERNEL(mp_tally_cells, batch) {
  const int64_t end = MP_MIN((batch + 1) * MP_TALLY_BATCH, a->cells.layout.rows);
  for (int64_t cell = batch * MP_TALLY_BATCH; cell < end;) {
    const int64_t first = cell;
    const mp_lid part = a->vert_to_part[mp_cell_verts(&a->cells, first)[0]];
    while (cell < end && a->vert_to_part[mp_cell_verts(&a->cells, cell)[0]] == part)
      cell++;
    mp_atomic_add_wide(&a->sizes[part], cell - first);
  }
}

typedef struct {
  const int64_t *arrived;
  const mp_lid *arrival_to_part;
  int64_t *sizes;
} mp_add_tallies_args;

MP_KERNEL(mp_add_tallies, at) {
  mp_atomic_add_wide(&a->sizes[a->arrival_to_part[at]], a->arrived[at]);
}

// The parts that stay: the larger ones, and those of exactly this size up to a label.
typedef struct {
  int64_t size;
  mp_gid last_label;
} mp_part_cut;

typedef struct {
  const int64_t *sizes;
  mp_gid first;
  mp_part_cut cut;
  int32_t *stays;
} mp_flag_parts_args;

MP_REDUCER(mp_flag_parts, MP_SUM, part) {
  const int64_t size = a->sizes[part];
  a->stays[part] =
      size > a->cut.size || (size == a->cut.size && a->first + part <= a->cut.last_label);
  return (uint64_t)a->stays[part];
}

typedef struct {
  mp_cells cells;
  const mp_lid *vert_to_part;
  const int32_t *part_stays;
  int32_t *cell_stays;
} mp_flag_cells_by_part_args;

MP_KERNEL(mp_flag_cells_by_part, cell) {
  a->cell_stays[cell] = a->part_stays[a->vert_to_part[mp_cell_verts(&a->cells, cell)[0]]];
}
