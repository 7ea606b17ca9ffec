// Some of a mesh's own cells, numbered among those that all ranks chose.
#pragma once

#include "kernels/array/compact.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  mp_row_map map;
  mp_distribution own;
  mp_cells cells; // They still use the mesh's vertices.
} mp_subset;

// Collective.
mp_subset mp_subset_of_cells(const mp_mesh *mesh, const int32_t *is_chosen);

// Collective. The cells below the mesh's dimension.
mp_subset mp_subset_of_facets(const mp_mesh *mesh);
void mp_subset_free(mp_subset *subset);
