// Choosing connected components ("parts") by their size.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

// A part is kept if it is larger than `size`, or as large with a first id of at most `last_id`.
typedef struct {
  int64_t size;
  mp_gid last_id;
} mp_part_cut;

typedef struct {
  const int64_t *sizes;
  const mp_gid *first_ids;
  mp_part_cut cut;
  int32_t *stays;
} mp_flag_parts_args;

// Flags the parts that are kept, and counts them.
MP_REDUCER(mp_flag_parts, MP_OP_SUM, part) {
  const int64_t size = a->sizes[part];
  a->stays[part] =
      size > a->cut.size || (size == a->cut.size && a->first_ids[part] <= a->cut.last_id);
  return (uint64_t)a->stays[part];
}

typedef struct {
  mp_cells cells;
  const mp_lid *vert_to_part;
  mp_lid *cell_to_part;
} mp_find_parts_of_cells_args;

MP_KERNEL(mp_find_parts_of_cells, cell) {
  a->cell_to_part[cell] = a->vert_to_part[mp_cell_verts(&a->cells, cell)[0]];
}
