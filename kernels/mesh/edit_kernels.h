// Compacting a distributed mesh, and finding its cell types.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

typedef struct {
  const int32_t *counts;
} mp_count_changes_args;

// Counts the rows that compaction would remove or split.
MP_REDUCER(mp_count_changes, MP_OP_SUM, row) {
  return a->counts[row] != 1;
}

typedef struct {
  const uint8_t *types;
} mp_collect_types_args;

MP_REDUCER(mp_collect_types, MP_OP_OR, cell) {
  return MP_TYPE_BIT(a->types[cell]);
}

typedef struct {
  const uint8_t *types;
  mp_type_set wanted;
} mp_count_types_args;

MP_REDUCER(mp_count_types, MP_OP_SUM, cell) {
  return (a->wanted & MP_TYPE_BIT(a->types[cell])) != 0;
}

typedef struct {
  const int32_t *counts;
  bool redirects_removed; // A removed vertex's corners move to a kept vertex.
  int32_t *reachable;
} mp_count_reachable_args;

// For each old vertex, how many new vertices its corners may refer to after compaction.
MP_KERNEL(mp_count_reachable, vert) {
  a->reachable[vert] = MP_MAX(a->counts[vert], a->redirects_removed);
}

typedef struct {
  const mp_gid *first_copy_ids;
  const mp_lid *ghost_to_copy, *copy_to_ghost;
  mp_gid *copy_ids;
} mp_list_ghost_copies_args;

MP_KERNEL(mp_list_ghost_copies, copy) {
  const mp_lid ghost = a->copy_to_ghost[copy];
  a->copy_ids[copy] = a->first_copy_ids[ghost] + (copy - a->ghost_to_copy[ghost]);
}

typedef struct {
  const int32_t *reachable;
  const mp_lid *ghost_to_copy, *copy_to_vert;
  mp_lid *ghost_to_new;
} mp_link_ghosts_args;

// The new local index of each old ghost's first copy, or -1 if it has none.
MP_KERNEL(mp_link_ghosts, ghost) {
  a->ghost_to_new[ghost] = a->reachable[ghost] ? a->copy_to_vert[a->ghost_to_copy[ghost]] : -1;
}

typedef struct {
  const uint8_t *types;
  int dimension;
  int32_t *is_lower;
} mp_flag_lower_cells_args;

MP_KERNEL(mp_flag_lower_cells, cell) {
  a->is_lower[cell] = mp_type_dimension(a->types[cell]) < a->dimension;
}
