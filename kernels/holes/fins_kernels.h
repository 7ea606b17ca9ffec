// A fin is a face that stands out of a surface: no edge of it has just one other face.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

typedef struct {
  mp_cells cells;
  const mp_lid *first_sides; // Of the edges that may be open or non-manifold.
  mp_lid sides;
  const int64_t *copies;
  int32_t *stays;
} mp_flag_all_but_fins_args;

// Counts the fins.
MP_REDUCER(mp_flag_all_but_fins, MP_OP_SUM, cell) {
  const mp_lid end = cell + 1 < a->cells.layout.rows ? a->first_sides[cell + 1] : a->sides;
  int open = 0, crowded = 0;
  for (mp_lid side = a->first_sides[cell]; side < end; side++) {
    open += a->copies[side] == 1;
    crowded += a->copies[side] > 2;
  }
  const bool is_fin =
      open > 0 && crowded > 0 && open + crowded == mp_ragged_length(&a->cells.layout, cell);
  a->stays[cell] = !is_fin;
  return is_fin;
}
