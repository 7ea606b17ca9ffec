// Labelling cells and vertices by their material, so that no value is taken across a border.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/sets_kernels.h"

// A material is a label from 0 up. This one matches all.
#define MP_ANY_MATERIAL INT64_MAX

typedef struct {
  const int64_t *materials;
  int64_t after;
} mp_next_material_args;

MP_REDUCER(mp_next_material, MP_OP_MIN, at) {
  return a->materials[at] > a->after ? (uint64_t)a->materials[at] : MP_NOTHING;
}

typedef struct {
  const int64_t *materials; // NULL if all are MP_ANY_MATERIAL.
  int64_t wanted;
  int32_t *flags;
} mp_flag_material_args;

MP_KERNEL(mp_flag_material, at) {
  a->flags[at] = !a->materials || a->materials[at] == a->wanted;
}

typedef struct {
  const int32_t *flags;
  int64_t *materials;
} mp_forget_material_args;

MP_KERNEL(mp_forget_material, at) {
  if (a->flags[at])
    a->materials[at] = MP_ANY_MATERIAL;
}

typedef struct {
  const int64_t *labels, *sums; // For each side: its cell's material, and the sum over its copies.
  const int64_t *copies;
  int32_t *flags;
} mp_flag_material_walls_args;

MP_KERNEL(mp_flag_material_walls, side) {
  a->flags[side] = a->copies[side] != 2 ||
                   (a->labels && (uint64_t)a->sums[side] != 2 * (uint64_t)a->labels[side]);
}

typedef struct {
  mp_memberships rows;
  int slot;
  uint64_t label;
  int64_t *materials;
} mp_add_to_materials_args;

// A cell's material is a hash of the sets that it is in, in any order.
MP_KERNEL(mp_add_to_materials, cell) {
  if (mp_sides_in_set(&a->rows, cell, a->slot))
    a->materials[cell] = (int64_t)(((uint64_t)a->materials[cell] + a->label) & UINT64_MAX >> 2);
}

typedef struct {
  int64_t *materials;
} mp_open_materials_args;

// A cell in no set, or a vertex of no cell, matches any material.
MP_KERNEL(mp_open_materials, at) {
  a->materials[at] =
      a->materials[at] == 0 || a->materials[at] >> 62 ? MP_ANY_MATERIAL : a->materials[at];
}

typedef struct {
  mp_cells cells;
  int dimension;
  const int64_t *of_cells;
  int64_t *of_verts;
} mp_lower_vert_materials_args;

MP_KERNEL(mp_lower_vert_materials, cell) {
  for (int node = 0; mp_type_dimension(a->cells.types[cell]) == a->dimension &&
                     node < mp_ragged_length(&a->cells.layout, cell);
       node++)
    mp_atomic_lower(&a->of_verts[mp_cell_verts(&a->cells, cell)[node]], a->of_cells[cell]);
}
