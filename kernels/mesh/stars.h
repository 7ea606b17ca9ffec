// The star of a vertex: the cells that use it.
#pragma once

#include "kernels/mesh/cells.h"

MP_BEGIN_C

// A row for each vertex. Its cells ascend, and one that repeats the vertex is listed once.
typedef struct {
  mp_ragged layout;
  mp_lid *cells;
} mp_stars;

// Builds the stars of the first `verts` vertices.
mp_stars mp_stars_create(const mp_cells *cells, mp_lid verts);
void mp_stars_free(mp_stars *stars);

// Sorts each star by its cells' ids. The own cells must ascend by id, and come before the ghosts.
void mp_stars_sort_by_id(const mp_stars *stars, mp_row_ids own_ids, mp_lid own_cells,
                         const mp_gid *ghost_ids);

MP_END_C
