// The faces or edges of the own cells, matched with their copies in all other cells.
// All calls are collective.
#pragma once

#include "kernels/array/compact.h"
#include "kernels/topology/sides_kernels.h"
#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/equivalence.h"

typedef struct {
  mp_row_map of_cells; // A cell's sides are adjacent, and in their order within it.
  mp_side_list list;
  uint8_t *senses;       // Which way the cell runs round each side (mp_side_sense), if wanted.
  mp_equivalence copies; // Labelled by the copy in the cell with the lowest id.
} mp_sides;

mp_sides mp_sides_create(const mp_mesh *mesh, mp_side_choice choice);

// Lists the sides, but leaves `senses` and `copies` empty. Not collective.
mp_sides mp_sides_list(const mp_mesh *mesh, mp_side_choice choice);
void mp_sides_free(mp_sides *sides);
