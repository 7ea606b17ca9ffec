// Which sets each row is in. A set has two bits of a row: one for each side of a facet, the first
// for the side that the facet faces. The members of any other set have both.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

enum { MP_SETS_IN_A_WORD = 16, MP_BOTH_SIDES = 3 };

typedef struct {
  uint32_t *words;
  int width;
} mp_memberships;

MP_INLINE uint32_t mp_sides_in_set(const mp_memberships *rows, int64_t row, int slot) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a mesh with a set has words.
  return rows->words[row * rows->width + slot / MP_SETS_IN_A_WORD] >>
             2 * (slot % MP_SETS_IN_A_WORD) &
         MP_BOTH_SIDES;
}

MP_INLINE uint32_t mp_swap_sides(uint32_t word) {
  const uint32_t fronts = 0x55555555;
  return (word & fronts) << 1 | (word >> 1 & fronts);
}

typedef struct {
  mp_memberships old, wider;
} mp_widen_memberships_args;

MP_KERNEL(mp_widen_memberships, row) {
  for (int at = 0; at < a->wider.width; at++)
    a->wider.words[row * a->wider.width + at] =
        at < a->old.width ? a->old.words[row * a->old.width + at] : 0;
}

typedef struct {
  const int32_t *sides;
  bool has_sides; // Otherwise any value but 0 makes a member.
  int slot;
  mp_memberships rows;
} mp_join_set_args;

MP_KERNEL(mp_join_set, row) {
  if (a->sides[row])
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a mesh with a set has words.
    a->rows.words[row * a->rows.width + a->slot / MP_SETS_IN_A_WORD] |=
        (a->has_sides ? (uint32_t)a->sides[row] & MP_BOTH_SIDES : (uint32_t)MP_BOTH_SIDES)
        << 2 * (a->slot % MP_SETS_IN_A_WORD);
}

typedef struct {
  mp_memberships rows;
  int slot;
  int32_t *flags;
} mp_flag_members_args;

// Raises the members' flags. Counts the members, plus 2^32 for each whose flag was raised already.
MP_REDUCER(mp_flag_members, MP_OP_SUM, row) {
  if (!mp_sides_in_set(&a->rows, row, a->slot))
    return 0;
  const uint64_t was_raised = a->flags[row] != 0;
  a->flags[row] = 1;
  return was_raised << 32 | 1;
}

typedef struct {
  mp_memberships rows;
  int slot;
  bool has_sides;
  uint8_t *marks;
} mp_store_marks_args;

MP_KERNEL(mp_store_marks, row) {
  const uint32_t sides = mp_sides_in_set(&a->rows, row, a->slot);
  a->marks[row] = (uint8_t)(a->has_sides ? sides : sides != 0);
}

typedef struct {
  mp_memberships rows;
  int slot;
  mp_row_ids ids;
  uint64_t salt;
} mp_checksum_members_args;

MP_REDUCER(mp_checksum_members, MP_OP_SUM, row) {
  const uint32_t sides = mp_sides_in_set(&a->rows, row, a->slot);
  return sides ? mp_hash_pair(a->salt + (uint64_t)mp_row_id(&a->ids, (mp_lid)row), sides) : 0;
}

typedef struct {
  mp_memberships rows;
  int word;
} mp_collect_memberships_args;

MP_REDUCER(mp_collect_memberships, MP_OP_OR, row) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a mesh with a set has words.
  return a->rows.words[row * a->rows.width + a->word];
}

typedef struct {
  mp_memberships rows;
  const uint64_t *slot_to_hash;
  uint64_t *labels;
} mp_mix_memberships_args;

// Hashes the sets that a row is in, on whichever side, into its label. Labels order adapt's cells,
// so they must not depend on the order in which a file lists its sets.
MP_KERNEL(mp_mix_memberships, row) {
  uint64_t sum = 0;
  for (int at = 0; at < a->rows.width; at++) {
    int slot = at * MP_SETS_IN_A_WORD;
    for (uint32_t word = a->rows.words[row * a->rows.width + at]; word; word >>= 2, slot++)
      sum += word & MP_BOTH_SIDES ? a->slot_to_hash[slot] : 0;
  }
  a->labels[row] = mp_hash_pair(a->labels[row], sum);
}

// Whether a line or polygon runs the other way from the order of its vertices' ids.
MP_INLINE bool mp_runs_backwards(const mp_cells *cells, int64_t cell, const mp_gid *ids) {
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int type = cells->types[cell];
  const mp_type_shape shape = mp_shape_of(type);
  const int count = type == MP_POLYGON || type == MP_POLYLINE
                        ? mp_ragged_length(&cells->layout, cell)
                        : mp_shape_of(shape.linear).corners;
  if (mp_type_dimension(type) != 2)
    return shape.linear == MP_LINE && ids[verts[0]] > ids[verts[count - 1]];
  int lowest = 0;
  for (int at = 1; at < count; at++)
    lowest = ids[verts[at]] < ids[verts[lowest]] ? at : lowest;
  return ids[verts[(lowest + 1) % count]] > ids[verts[(lowest + count - 1) % count]];
}

typedef struct {
  mp_memberships rows;
  const int32_t *is_turned; // If NULL, the cells that run backwards are turned.
  mp_cells cells;
  const mp_gid *ids;
} mp_turn_memberships_args;

MP_KERNEL(mp_turn_memberships, cell) {
  uint32_t *words = a->rows.words + cell * a->rows.width;
  if (a->is_turned ? a->is_turned[cell] != 0 : mp_runs_backwards(&a->cells, cell, a->ids))
    for (int at = 0; at < a->rows.width; at++)
      words[at] = mp_swap_sides(words[at]);
}

typedef struct {
  mp_cells cells;
  const int32_t *cell_flags;
  int32_t *vert_flags;
} mp_flag_verts_of_cells_args;

MP_KERNEL(mp_flag_verts_of_cells, cell) {
  for (int corner = 0; a->cell_flags[cell] && corner < mp_ragged_length(&a->cells.layout, cell);
       corner++)
    mp_atomic_raise(&a->vert_flags[mp_cell_verts(&a->cells, cell)[corner]]);
}

typedef struct {
  const uint8_t *types;
  const int32_t *flags;
} mp_top_dimension_args;

// One more than the highest dimension of the flagged cells.
MP_REDUCER(mp_top_dimension, MP_OP_MAX, cell) {
  return a->flags[cell] ? (uint64_t)mp_type_dimension(a->types[cell]) + 1 : 0;
}

typedef struct {
  mp_stored_field field;
  bool knows_fill; // An integer fill value means "no value", as NaN does among reals.
  int32_t *flags;
} mp_flag_valued_args;

// Flags the rows that have a value, and counts those that have none.
MP_REDUCER(mp_flag_valued, MP_OP_SUM, row) {
  const mp_stored_field *field = &a->field;
  const size_t row_bytes = (size_t)field->bytes * (size_t)field->components;
  const bool has_value =
      field->is_real
          ? !mp_row_is_nan(field, row)
          : !(a->knows_fill && mp_row_is_fill((const uint8_t *)field->values, row, row_bytes));
  a->flags[row] = has_value;
  return !has_value;
}

typedef struct {
  mp_memberships rows;
  int slot, set;
  int32_t *row_to_set;
} mp_claim_members_args;

// Gives `set` those of its members that no set has claimed yet.
MP_KERNEL(mp_claim_members, row) {
  if (a->row_to_set[row] < 0 && mp_sides_in_set(&a->rows, row, a->slot))
    a->row_to_set[row] = a->set;
}
