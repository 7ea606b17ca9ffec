// Making sets of what a file has: lists of members and faces, and tags.
#pragma once

#include "kernels/mesh/fields_kernels.h"
#include "kernels/mesh/sets_kernels.h"
#include "kernels/mesh/side_nodes.h"

// The place in mp_solids of each face, in VTK's order.
MP_TABLE uint8_t mp_vtk_faces[4][6] = {
    {1, 2, 3, 0}, {5, 3, 2, 4, 0, 1}, {0, 1, 2, 3, 4}, {0, 1, 2, 3, 4}};

typedef struct {
  const mp_lid *arrival_to_cell;
  const int64_t *faces;
  bool has_vtk_order;
  mp_cells cells;
  uint64_t *chosen; // For each cell a byte, with a bit for each of its sides.
} mp_choose_listed_faces_args;

// The bits that stand for a cell's own front and back.
MP_INLINE unsigned mp_own_face_bits(const mp_cells *cells, int64_t cell) {
  const int linear = mp_shape_of(cells->types[cell]).linear;
  return linear <= MP_TRIANGLE || linear == MP_QUAD ? 1U << MP_FRONT | 1U << MP_BACK : 0;
}

// Marks each listed side in `chosen`. Counts those that their cell does not have.
MP_REDUCER(mp_choose_listed_faces, MP_OP_SUM, arrival) {
  const mp_lid cell = a->arrival_to_cell[arrival];
  const int type = a->cells.types[cell], linear = mp_shape_of(type).linear;
  int64_t side = a->faces[arrival];
  if (side < 0 || side >= MP_MOST_SIDES ||
      (side >= mp_count_sides(type, mp_ragged_length(&a->cells.layout, cell)) &&
       (a->has_vtk_order || !(mp_own_face_bits(&a->cells, cell) >> side & 1))))
    return 1;
  if (a->has_vtk_order && mp_type_is_solid(linear))
    side = mp_vtk_faces[mp_solid_of(linear) - mp_solids][side];
  mp_atomic_or(&a->chosen[cell / 8], (uint64_t)1 << (8 * (cell % 8) + side));
  return 0;
}

// A side's nodes. Where a linear solid repeats a vertex, its face has fewer, or none.
MP_INLINE mp_side_nodes mp_distinct_nodes_of_side(const mp_cells *cells, int64_t cell, int place) {
  const int type = cells->types[cell];
  mp_side_nodes side = mp_nodes_of_side(type, mp_ragged_length(&cells->layout, cell), place);
  if (mp_type_is_solid(type)) {
    side.length = mp_face_corners(mp_solid_of(type), place, mp_cell_verts(cells, cell), side.nodes);
    side.type = side.length == 3 ? MP_TRIANGLE : MP_QUAD;
  }
  return side;
}

typedef struct {
  mp_cells cells;
  const uint8_t *chosen;
  uint8_t *all_chosen;
  int32_t *counts;
} mp_unite_chosen_sides_args;

// Adds one set's sides to those that become cells, and counts these.
MP_KERNEL(mp_unite_chosen_sides, cell) {
  const unsigned fresh =
      a->chosen[cell] & ~(a->all_chosen[cell] | mp_own_face_bits(&a->cells, cell));
  for (int side = 0; fresh >> side; side++)
    if (fresh >> side & 1 && mp_distinct_nodes_of_side(&a->cells, cell, side).length > 0) {
      a->all_chosen[cell] |= (uint8_t)(1 << side);
      a->counts[cell]++;
    }
}

typedef struct {
  mp_cells cells;
  const uint8_t *chosen;
  const mp_lid *first_facets, *facet_to_cell;
  uint8_t *places, *types;
  int32_t *lengths;
} mp_measure_chosen_sides_args;

MP_KERNEL(mp_measure_chosen_sides, facet) {
  const mp_lid cell = a->facet_to_cell[facet];
  int place = -1;
  for (int64_t left = facet - a->first_facets[cell]; left >= 0;)
    left -= a->chosen[cell] >> ++place & 1;
  const mp_side_nodes side = mp_distinct_nodes_of_side(&a->cells, cell, place);
  a->places[facet] = (uint8_t)place;
  a->types[facet] = (uint8_t)side.type;
  a->lengths[facet] = side.length;
}

typedef struct {
  mp_cells cells;
  const mp_lid *facet_to_cell;
  const uint8_t *places;
  mp_cells facets;
} mp_write_chosen_sides_args;

MP_KERNEL(mp_write_chosen_sides, facet) {
  const mp_lid cell = a->facet_to_cell[facet];
  const mp_side_nodes side = mp_distinct_nodes_of_side(&a->cells, cell, a->places[facet]);
  for (int at = 0; at < side.length; at++)
    a->facets.corner_to_vert[mp_ragged_start(&a->facets.layout, facet) + at] =
        mp_cell_verts(&a->cells, cell)[side.nodes[at]];
}

typedef struct {
  mp_cells cells;
  mp_lid first_facet;
  const mp_lid *facet_to_cell;
  const uint8_t *places, *chosen;
  int32_t *sides;
} mp_find_chosen_members_args;

// Finds the sides that each cell has in one set: the front of a facet that was made for the set, or
// whichever of an existing cell's front and back the set lists.
MP_KERNEL(mp_find_chosen_members, cell) {
  const int64_t facet = cell - a->first_facet;
  a->sides[cell] =
      facet < 0 ? (int32_t)((a->chosen[cell] & mp_own_face_bits(&a->cells, cell)) >> MP_FRONT)
                : a->chosen[a->facet_to_cell[facet]] >> a->places[facet] & 1;
}

// The tags of the cells of one dimension.
typedef struct {
  mp_stored_field field;
  const uint8_t *is_uncovered; // May be NULL.
  const uint8_t *types;
  int dimension;
} mp_tags;

// False if the cell has no tag. `*key` is the tag with its sign bit flipped, so that keys sort as
// tags do. A real that is not whole gives the key 0.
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
