// From a mesh to the complex that is adapted.
#pragma once

#include "kernels/remesh/background.h"
#include "pipeline/remesh/options.h"
#include "pipeline/remesh/remesh.h"

typedef struct {
  mp_remesh remesh;        // It has the vertices of the mesh's overlap, and no metrics yet.
  mp_cell_origin *origins; // Of its cells.
  int32_t *is_frozen;      // For each of the mesh's own cells: it stays out of the complex.
} mp_import;

// Collective. Refuses inverted cells.
mp_import mp_remesh_import(mp_mesh *mesh, const mp_adapt_options *options);
