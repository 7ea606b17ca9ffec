#pragma once

#include "kernels/array/compact.h"
#include "kernels/mesh/cells.h"

// Collective. A copy with quads and polygons cut into triangles; `map` relates old and new cells.
mp_cells mp_cells_triangulate(const mp_cells *cells, const double *points, mp_row_map *map);

// Collective. A copy with triangle strips cut into triangles; `map` relates old and new cells.
mp_cells mp_cells_cut_strips(const mp_cells *cells, mp_row_map *map);
