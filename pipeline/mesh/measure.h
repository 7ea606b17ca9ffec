// Lengths, areas and volumes, with the same bits on any ranks. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// The highest dimension of the mesh's cells; -1 if it has none.
int mp_mesh_dimension(const mp_mesh *mesh);

// The same for the own cells whose flag is not 0.
int mp_mesh_dimension_of(const mp_mesh *mesh, const int32_t *flags);

// The length, area or volume of each own cell.
double *mp_mesh_cell_measures(const mp_mesh *mesh);

// The sum over the cells of the highest dimension.
double mp_mesh_measure(const mp_mesh *mesh);

typedef struct {
  mp_gid size;
  double measure; // Of its members of the highest dimension. NaN for a node set.
} mp_set_extent;

// One for each set.
MP_HOST mp_set_extent *mp_mesh_measure_sets(const mp_mesh *mesh);

// Whether any rank has a cell below the mesh's dimension. Not collective.
bool mp_mesh_has_lower_cells(const mp_mesh *mesh);
