#pragma once

#include "kernels/array/compact.h"
#include "kernels/mesh/cells.h"

// Collective. A copy of the cells with quads and polygons cut into triangles, and its map.
mp_cells mp_cells_triangulate(const mp_cells *cells, const double *points, mp_row_map *map);

// Collective. The same for strips.
mp_cells mp_cells_cut_strips(const mp_cells *cells, mp_row_map *map);
