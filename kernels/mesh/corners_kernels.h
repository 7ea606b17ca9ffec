// Converting between higher-order cells and the linear ones that their corners make.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/side_nodes.h"

typedef struct {
  mp_cells cells;
  int32_t *lengths;
  uint8_t *types;
} mp_measure_corner_cells_args;

MP_KERNEL(mp_measure_corner_cells, cell) {
  const int type = a->cells.types[cell];
  a->lengths[cell] = mp_corner_count(type, mp_ragged_length(&a->cells.layout, cell));
  a->types[cell] = type <= MP_PYRAMID ? (uint8_t)type : mp_shape_of(type).linear;
}

typedef struct {
  mp_cells cells, corners;
} mp_copy_corners_args;

MP_KERNEL(mp_copy_corners, cell) {
  for (int corner = 0; corner < mp_ragged_length(&a->corners.layout, cell); corner++)
    a->corners.corner_to_vert[mp_ragged_start(&a->corners.layout, cell) + corner] =
        mp_cell_verts(&a->cells, cell)[corner];
}

typedef struct {
  mp_cells solids, faces; // The faces have only corners.
  const mp_lid *face_to_cell;
  int32_t *lengths; // A first pass fills this and the types; a second is given the layout too.
  mp_cells raised;
} mp_raise_faces_args;

// The solid's node in the middle of the edge or face that has these corners, or -1.
MP_INLINE mp_lid mp_node_among(const mp_cells *solids, int64_t cell, const mp_lid *ends,
                               int count) {
  const int type = solids->types[cell], length = mp_ragged_length(&solids->layout, cell);
  const mp_lid *verts = mp_cell_verts(solids, cell);
  const int corners = mp_corner_count(type, length);
  for (int node = corners; node < length; node++) {
    const int between = mp_corners_of_node(type, length, node);
    int seen = 0, used = 0;
    for (int corner = 0; corner < corners; corner++)
      for (int end = 0; end < count; end++)
        if (between >> corner & 1 && verts[corner] == ends[end]) {
          seen |= 1 << end;
          used |= 1 << corner;
        }
    if (seen == (1 << count) - 1 && used == between)
      return verts[node];
  }
  return -1;
}

// Gives each face the mid-edge and centre nodes that its solid has on it.
MP_KERNEL(mp_raise_faces, face) {
  const mp_lid cell = a->face_to_cell[face];
  const int corners = mp_ragged_length(&a->faces.layout, face);
  mp_lid nodes[9];
  int length = corners;
  for (int corner = 0; corner < corners; corner++)
    nodes[corner] = mp_cell_verts(&a->faces, face)[corner];
  if (mp_type_is_quadratic(a->solids.types[cell])) {
    for (int edge = 0; edge < corners; edge++) {
      const mp_lid ends[2] = {nodes[edge], nodes[(edge + 1) % corners]};
      nodes[length++] = mp_node_among(&a->solids, cell, ends, 2);
    }
    nodes[length] = corners == 4 ? mp_node_among(&a->solids, cell, nodes, 4) : -1;
    length += nodes[length] >= 0;
  }
  a->lengths[face] = length;
  a->raised.types[face] = length == 9         ? (uint8_t)MP_QUAD9
                          : length == corners ? a->faces.types[face]
                                              : mp_quadratic_type_of(a->faces.types[face]);
  for (int node = 0; a->raised.corner_to_vert && node < length; node++)
    a->raised.corner_to_vert[mp_ragged_start(&a->raised.layout, face) + node] = nodes[node];
}
