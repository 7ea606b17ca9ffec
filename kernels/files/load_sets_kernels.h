// Making sets of what a file has: lists of members and faces, and tags.
#pragma once

#include "kernels/mesh/fields_kernels.h"
#include "kernels/mesh/sets_kernels.h"

// The place in mp_solids of each face, in VTK's order.
MP_TABLE uint8_t mp_vtk_faces[4][6] = {
    {1, 2, 3, 0}, {5, 3, 2, 4, 0, 1}, {0, 1, 2, 3, 4}, {0, 1, 2, 3, 4}};

typedef struct {
  const mp_lid *arrival_to_cell;
  const int64_t *faces;
  mp_cells cells;
  uint64_t *chosen; // For each cell a byte, with a bit for each of its sides.
} mp_choose_listed_faces_args;

// A polygon's faces are its edges. Counts the faces that their cell does not have.
MP_REDUCER(mp_choose_listed_faces, MP_OP_SUM, arrival) {
  const mp_lid cell = a->arrival_to_cell[arrival];
  const int type = a->cells.types[cell];
  const int64_t face = a->faces[arrival];
  const bool is_solid = mp_type_is_solid(type);
  if (face >= (is_solid                   ? mp_solid_of(type)->faces
               : mp_type_is_polygon(type) ? mp_ragged_length(&a->cells.layout, cell)
                                          : 0))
    return 1;
  const int64_t side = is_solid ? mp_vtk_faces[mp_solid_of(type) - mp_solids][face] : face;
  mp_atomic_or(&a->chosen[cell / 8], (uint64_t)1 << (8 * (cell % 8) + side));
  return 0;
}

typedef struct {
  mp_cells cells;
  const uint8_t *chosen;
  int64_t *marks;
} mp_mark_verts_of_chosen_args;

MP_KERNEL(mp_mark_verts_of_chosen, cell) {
  for (int corner = 0; a->chosen[cell] && corner < mp_ragged_length(&a->cells.layout, cell);
       corner++)
    mp_atomic_or((uint64_t *)&a->marks[mp_cell_verts(&a->cells, cell)[corner]], 1);
}

typedef struct {
  const mp_lid *side_to_cell;
  const int32_t *side_to_place;
  const uint8_t *chosen;
  mp_lid first; // Of the flags.
  int32_t *flags;
} mp_flag_chosen_sides_args;

// Only raises them.
MP_KERNEL(mp_flag_chosen_sides, side) {
  if (a->side_to_place[side] < 8 && a->chosen[a->side_to_cell[side]] >> a->side_to_place[side] & 1)
    a->flags[a->first + side] = 1;
}

// The tags of the cells of one dimension.
typedef struct {
  mp_stored_field field;
  const uint8_t *is_uncovered, *types; // The first may be NULL.
  int dimension;
} mp_tags;

// Tags are ordered as integers with the sign bit turned. A real that is not whole gives the lowest.
MP_INLINE bool mp_tag_of(const mp_tags *tags, int64_t cell, uint64_t *key) {
  const mp_stored_field *field = &tags->field;
  if (mp_type_dimension(tags->types[cell]) != tags->dimension ||
      (tags->is_uncovered && tags->is_uncovered[cell]))
    return false;
  const double real = field->is_real ? mp_stored_real(field->values, cell, field->bytes) : 0;
  *key = !field->is_real
             ? mp_stored_integer(field->values, cell, field->bytes, field->is_signed) ^ MP_SIGN_BIT
         : fabs(real) < 0x1p53 && real == floor(real) ? (uint64_t)(int64_t)real ^ MP_SIGN_BIT
                                                      : 0;
  return real == real;
}

typedef struct {
  mp_tags tags;
  uint64_t least;
} mp_find_next_tag_args;

MP_REDUCER(mp_find_next_tag, MP_OP_MIN, cell) {
  uint64_t key;
  return mp_tag_of(&a->tags, cell, &key) && key >= a->least ? key : MP_NOTHING;
}

typedef struct {
  mp_tags tags;
  uint64_t key; // MP_NOTHING for any.
  int32_t *flags;
} mp_flag_tagged_args;

MP_KERNEL(mp_flag_tagged, cell) {
  uint64_t key;
  a->flags[cell] = mp_tag_of(&a->tags, cell, &key) && (key == a->key || a->key == MP_NOTHING);
}
