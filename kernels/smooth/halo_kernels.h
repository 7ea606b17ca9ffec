// Extending a graph with rows for the ghosts of a deep halo.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/graph.h"

typedef struct {
  mp_graph graph;
  const mp_lid *verts;
  int32_t *degrees; // The first launch fills this; the second gives the next two.
  const mp_off *offsets;
  mp_lid *neighbours;
} mp_copy_graph_rows_args;

// Counts or copies the neighbours of the listed vertices.
MP_KERNEL(mp_copy_graph_rows, row) {
  const mp_lid vert = a->verts[row];
  int32_t degree = 0;
  mp_places left = mp_places_of(&a->graph, vert);
  for (mp_lid neighbour; mp_next_neighbour(&a->graph, vert, &left, &neighbour); degree++)
    if (a->neighbours)
      a->neighbours[a->offsets[row] + degree] = neighbour;
  if (a->degrees)
    a->degrees[row] = degree;
}

// What the extended graph is made from: the own vertices' rows, and those fetched for the ghosts.
typedef struct {
  mp_graph own;
  const mp_lid *old_ghost_to_vert;
  const mp_lid *ghost_to_row; // -1 in the outermost ring.
  mp_ragged ghost_rows;
  const mp_lid *ghost_neighbours;
} mp_extension;

// An own vertex's row keeps its padding.
MP_INLINE int32_t mp_extended_length(const mp_extension *rows, int64_t vert) {
  if (vert < rows->own.verts)
    return mp_places_of(&rows->own, vert).count;
  const mp_lid row = rows->ghost_to_row[vert - rows->own.verts];
  return row < 0 ? 0 : mp_ragged_length(&rows->ghost_rows, row);
}

typedef struct {
  const mp_lid *row_to_vert;
  mp_lid owned;
  mp_lid *ghost_to_row;
} mp_index_ghost_rows_args;

MP_KERNEL(mp_index_ghost_rows, row) {
  a->ghost_to_row[a->row_to_vert[row] - a->owned] = (mp_lid)row;
}

typedef struct {
  mp_extension rows;
  int32_t *lengths;
} mp_measure_extension_args;

MP_KERNEL(mp_measure_extension, vert) {
  a->lengths[vert] = mp_extended_length(&a->rows, vert);
}

typedef struct {
  mp_extension rows;
  mp_graph graph;
} mp_fill_extension_args;

// Writes a row of the extended graph, with the ghosts' new numbers, and pads it with the vertex.
MP_KERNEL(mp_fill_extension, vert) {
  const mp_extension *rows = &a->rows;
  const mp_lid owned = rows->own.verts;
  const int32_t length = mp_extended_length(rows, vert);
  const mp_places places = mp_places_of(&a->graph, vert);
  mp_off at = places.first;
  if (vert < owned) {
    const mp_off old = mp_places_of(&rows->own, vert).first;
    for (mp_off k = 0; k < length; k++, at += MP_SLICE) {
      const mp_lid neighbour = rows->own.neighbours[old + k * MP_SLICE];
      a->graph.neighbours[at] =
          neighbour < owned ? neighbour : rows->old_ghost_to_vert[neighbour - owned];
    }
  } else if (length > 0) {
    const mp_off start = mp_ragged_start(&rows->ghost_rows, rows->ghost_to_row[vert - owned]);
    for (int32_t k = 0; k < length; k++, at += MP_SLICE)
      a->graph.neighbours[at] = rows->ghost_neighbours[start + k];
  }
  for (; at < places.end; at += MP_SLICE)
    a->graph.neighbours[at] = (mp_lid)vert;
}
