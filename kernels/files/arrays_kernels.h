// Converting and checking the arrays that a caller gives. Each reducer finds the first bad value.
#pragma once

#include "kernels/array/indices.h"
#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

typedef struct {
  const void *given;
  int bytes;
  double *points;
} mp_adopt_coordinates_args;

MP_REDUCER(mp_adopt_coordinates, MP_OP_MIN, at) {
  const double value = a->points[at] = mp_stored_real(a->given, at, a->bytes);
  return mp_is_finite(value) ? MP_NOTHING : (uint64_t)at;
}

typedef struct {
  const uint8_t *types;
  mp_stored_indices offsets;
  int32_t *lengths;
} mp_adopt_offsets_args;

// Returns twice the cell, and one more if its offsets are wrong and not its type.
MP_REDUCER(mp_adopt_offsets, MP_OP_MIN, cell) {
  const int64_t start = mp_stored_index(a->offsets, cell),
                end = mp_stored_index(a->offsets, cell + 1);
  const bool rises =
      (cell > 0 ? start >= 0 : start == 0) && end >= start && end - start < INT32_MAX;
  a->lengths[cell] = rises ? (int32_t)(end - start) : 0;
  if (a->types[cell] < MP_VERTICES_OF_ANY_KIND && !mp_shape_of(a->types[cell]).linear)
    return 2 * (uint64_t)cell;
  return rises ? MP_NOTHING : 2 * (uint64_t)cell + 1;
}

typedef struct {
  mp_stored_indices given;
  mp_lid points;
  mp_lid *corner_to_vert;
} mp_adopt_corners_args;

MP_REDUCER(mp_adopt_corners, MP_OP_MIN, corner) {
  const int64_t point = mp_stored_index(a->given, corner);
  a->corner_to_vert[corner] = (mp_lid)point;
  return point >= 0 && point < a->points ? MP_NOTHING : (uint64_t)corner;
}

typedef struct {
  const mp_gid *ids;
} mp_find_absurd_id_args;

MP_REDUCER(mp_find_absurd_id, MP_OP_MIN, row) {
  return (uint64_t)a->ids[row] >> 62 ? (uint64_t)row : MP_NOTHING;
}

typedef struct {
  const uint8_t *marks;
  int32_t *sides;
} mp_adopt_marks_args;

// A mark that names no side stands for the first.
MP_KERNEL(mp_adopt_marks, row) {
  a->sides[row] = a->marks[row] > 3 ? 1 : a->marks[row];
}

typedef struct {
  const uint64_t *labels, *of_firsts;
  const mp_gid *ids;
} mp_find_unequal_copy_args;

// Finds the least id.
MP_REDUCER(mp_find_unequal_copy, MP_OP_MIN, row) {
  return a->labels[row] == a->of_firsts[row] ? MP_NOTHING : (uint64_t)a->ids[row];
}

typedef struct {
  int32_t value;
  int32_t *numbers;
} mp_fill_numbers_args;

MP_KERNEL(mp_fill_numbers, row) {
  a->numbers[row] = a->value;
}

typedef struct {
  const uint8_t *ghost_flags;
  int32_t *pieces;
} mp_set_copies_apart_args;

// Makes each point that is flagged as a copy a piece of its own, so that it joins its original.
MP_KERNEL(mp_set_copies_apart, vert) {
  a->pieces[vert] = a->ghost_flags[vert] & MP_IS_COPY ? (int32_t)vert + 1 : 0;
}
