// Cells' centres, and how far apart in the file neighbours are.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/side_nodes.h"

// The mean of its nodes.
MP_INLINE mp_vec mp_cell_centre(const mp_cells *cells, int64_t cell, const double *points) {
  const mp_lid *verts = mp_cell_verts(cells, cell);
  const int length = mp_ragged_length(&cells->layout, cell);
  const mp_vec origin = mp_vec_at(points, verts[0]);
  mp_vec sum = mp_vec_of(0, 0, 0);
  for (int node = 1; node < length; node++)
    sum = mp_vec_add(sum, mp_vec_sub(mp_vec_at(points, verts[node]), origin));
  return mp_vec_add(origin, mp_vec_scale(1.0 / length, sum));
}

typedef struct {
  mp_cells cells;
  const double *points;
  double *centres;
} mp_find_cell_centres_args;

MP_KERNEL(mp_find_cell_centres, cell) {
  mp_vec_put(a->centres, cell, mp_cell_centre(&a->cells, cell, a->points));
}

typedef struct {
  mp_cells cells;
  const mp_gid *ids;
  double *gaps, *edges;
} mp_sum_row_gaps_args;

// Counts each cell's edges, and sums the differences between the ids of their ends.
MP_KERNEL(mp_sum_row_gaps, cell) {
  const int type = a->cells.types[cell],
            corners = mp_corner_count(type, mp_ragged_length(&a->cells.layout, cell));
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  a->edges[cell] = mp_count_edges(type, corners);
  a->gaps[cell] = 0;
  for (int edge = 0; edge < mp_count_edges(type, corners); edge++)
    a->gaps[cell] += fabs((double)(a->ids[verts[mp_edge_corner(type, corners, edge, 0)]] -
                                   a->ids[verts[mp_edge_corner(type, corners, edge, 1)]]));
}
