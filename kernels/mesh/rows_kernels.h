// Between the mesh in memory and its rows in a file: checks, conversions and the checksum.
#pragma once

#include "kernels/array/indices.h"
#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

typedef struct {
  uint8_t *types;
  const int32_t *lengths;
} mp_settle_types_args;

// Gives each cell its final type. Finds the first with a wrong number of corners for it.
MP_REDUCER(mp_settle_types, MP_OP_MIN, cell) {
  const int32_t corners = a->lengths[cell];
  int type = a->types[cell];
  if (type == MP_VERTICES_OF_ANY_KIND)
    type = corners == 1 ? MP_VERTEX : MP_POLYVERTEX;
  else if (type == MP_LINE_OF_ANY_KIND)
    type = corners == 2 ? MP_LINE : MP_POLYLINE;
  else if (type == MP_POLYGON_OF_ANY_KIND)
    type = corners == 3 ? MP_TRIANGLE : corners == 4 ? MP_QUAD : MP_POLYGON;
  const mp_type_shape shape = mp_shape_of(type);
  const bool is_linear_lagrange = type >= MP_FIRST_LAGRANGE && corners == shape.corners;
  a->types[cell] = is_linear_lagrange ? shape.linear : (uint8_t)type;
  const bool suits = shape.or_more ? corners >= shape.corners : corners == shape.corners;
  return suits ? MP_NOTHING : (uint64_t)cell;
}

typedef struct {
  const int32_t *lengths;
  bool longest; // Finds the longest instead of the shortest, with its bits inverted.
} mp_extreme_length_args;

MP_REDUCER(mp_extreme_length, MP_OP_MIN, cell) {
  return a->longest ? ~(uint64_t)a->lengths[cell] : (uint64_t)a->lengths[cell];
}

typedef struct {
  mp_ragged layout;
  int64_t first_cell;
  mp_off shift;
  mp_stored_indices offsets;
} mp_store_offsets_args;

MP_KERNEL(mp_store_offsets, cell) {
  mp_store_index(a->offsets, cell, a->shift + mp_ragged_start(&a->layout, a->first_cell + cell));
}

// A checksum is a sum of one term for each value, so any rank can add its own in any order.
MP_INLINE uint64_t mp_checksum_term(uint64_t salt, int64_t place, uint64_t value) {
  return mp_hash(mp_hash(salt + (uint64_t)place) ^ value);
}

typedef struct {
  const void *values;
  int value_bytes;
  int64_t first; // The place of values[0] in the whole array.
  uint64_t salt;
  const mp_gid *ids; // If the rows are not in file order: the place of each, in place of `first`.
  int components;
} mp_checksum_values_args;

MP_REDUCER(mp_checksum_values, MP_OP_SUM, at) {
  const uint64_t value = mp_stored_bits(a->values, at, a->value_bytes);
  const int64_t place =
      a->ids ? a->ids[at / a->components] * a->components + at % a->components : a->first + at;
  return mp_checksum_term(a->salt, place, value);
}

typedef struct {
  mp_cells cells;
  mp_row_ids vert_ids, cell_ids;
  uint64_t salt;
} mp_checksum_cells_args;

MP_REDUCER(mp_checksum_cells, MP_OP_SUM, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  uint64_t value = mp_hash(a->cells.types[cell]);
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    value = mp_hash(value + (uint64_t)mp_row_id(&a->vert_ids, verts[corner]));
  return mp_checksum_term(a->salt, mp_row_id(&a->cell_ids, (mp_lid)cell), value);
}
