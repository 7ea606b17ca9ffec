// Choosing cells by a field's values.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/stars.h"
#include "kernels/topology/sides_kernels.h"

// A closed range over stored numbers. Integers are compared as integers, with signed ones shifted
// by 2^63 so that one unsigned comparison serves both kinds.
typedef struct {
  int bytes;
  bool is_real, is_signed;
  double real_low, real_high;
  uint64_t low, high;
} mp_range;

MP_INLINE bool mp_is_in_range(const mp_range *range, const void *values, int64_t at) {
  if (range->is_real) {
    const double value = mp_stored_real(values, at, range->bytes);
    return value >= range->real_low && value <= range->real_high;
  }
  const uint64_t value = mp_stored_integer(values, at, range->bytes, range->is_signed) +
                         (range->is_signed ? MP_SIGN_BIT : 0);
  return value >= range->low && value <= range->high;
}

typedef struct {
  const void *values;
  mp_range range;
  int components, first, end; // Any component from `first` to before `end` will do.
  const int32_t *is_valued;   // NULL for all rows.
  int32_t *is_inside;
} mp_flag_in_range_args;

MP_KERNEL(mp_flag_in_range, row) {
  bool is_inside = false;
  for (int component = a->first; component < a->end; component++)
    is_inside |= mp_is_in_range(&a->range, a->values, row * a->components + component);
  a->is_inside[row] = is_inside && (!a->is_valued || a->is_valued[row]);
}

typedef struct {
  mp_cells cells;
  const int32_t *vert_flags;
  int32_t *cell_flags;
} mp_flag_cells_by_all_verts_args;

MP_KERNEL(mp_flag_cells_by_all_verts, cell) {
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  int32_t all = 1;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    all &= a->vert_flags[verts[corner]];
  a->cell_flags[cell] = all;
}

enum { MP_ON_A_DROPPED_CELL = 1, MP_ON_A_KEPT_CELL = 2 };

typedef struct {
  mp_ragged facets;
  const mp_lid *facet_verts;
  mp_cells cells;
  mp_stars stars;
  int dimension;
  const int32_t *is_kept;
  uint8_t *fates;
} mp_find_hosts_args;

// What becomes of the cells of the mesh's dimension that a facet, line or vertex cell lies on.
MP_KERNEL(mp_find_hosts, facet) {
  const mp_lid *verts = a->facet_verts + mp_ragged_start(&a->facets, facet);
  uint8_t fate = 0;
  for (mp_off at = a->stars.layout.offsets[verts[0]]; at < a->stars.layout.offsets[verts[0] + 1];
       at++) {
    const mp_lid cell = a->stars.cells[at];
    bool holds = mp_type_dimension(a->cells.types[cell]) == a->dimension;
    for (int corner = 1; holds && corner < mp_ragged_length(&a->facets, facet); corner++)
      holds = mp_list_holds(mp_cell_verts(&a->cells, cell),
                            mp_ragged_length(&a->cells.layout, cell), verts[corner]);
    if (holds)
      fate = (uint8_t)(fate | (a->is_kept[cell] ? MP_ON_A_KEPT_CELL : MP_ON_A_DROPPED_CELL));
  }
  a->fates[facet] = fate;
}

typedef struct {
  const mp_lid *facet_to_cell;
  const uint8_t *fates;
  bool keeps_chosen;
  int32_t *is_kept;
} mp_follow_hosts_args;

MP_KERNEL(mp_follow_hosts, facet) {
  int32_t *is_kept = &a->is_kept[a->facet_to_cell[facet]];
  if (a->fates[facet] && !(a->keeps_chosen && *is_kept))
    *is_kept = (a->fates[facet] & MP_ON_A_KEPT_CELL) != 0;
}

typedef struct {
  mp_cells cells;
  mp_type_set types;
  const int32_t *is_kept;
  int64_t *fates;
} mp_pool_fates_args;

// Tells each vertex what becomes of its cells.
MP_KERNEL(mp_pool_fates, cell) {
  for (int corner = 0; a->types & MP_TYPE_BIT(a->cells.types[cell]) &&
                       corner < mp_ragged_length(&a->cells.layout, cell);
       corner++)
    mp_atomic_or((uint64_t *)&a->fates[mp_cell_verts(&a->cells, cell)[corner]],
                 a->is_kept[cell] ? MP_ON_A_KEPT_CELL : MP_ON_A_DROPPED_CELL);
}

typedef struct {
  int64_t *fates_then_marks;
} mp_mark_cut_verts_args;

MP_KERNEL(mp_mark_cut_verts, vert) {
  a->fates_then_marks[vert] =
      a->fates_then_marks[vert] == (MP_ON_A_KEPT_CELL | MP_ON_A_DROPPED_CELL);
}

typedef struct {
  const mp_lid *side_to_cell;
  const int32_t *is_kept;
  int64_t *is_dropped;
} mp_flag_dropped_sides_args;

MP_KERNEL(mp_flag_dropped_sides, side) {
  a->is_dropped[side] = !a->is_kept[a->side_to_cell[side]];
}

typedef struct {
  const int64_t *is_dropped, *dropped_copies;
  int32_t *is_cut;
} mp_flag_cut_sides_args;

MP_KERNEL(mp_flag_cut_sides, side) {
  a->is_cut[side] = !a->is_dropped[side] && a->dropped_copies[side] > 0;
}
