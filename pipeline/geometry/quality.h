// The quality of a linear mesh's cells, as scaled Jacobians. All calls are collective.
#pragma once

#include "kernels/geometry/quality_kernels.h"
#include "pipeline/mesh/mesh.h"

enum { MP_WORST_CELLS = 10 };

typedef struct {
  double least, mean; // NaN if no cell has a quality.
  mp_gid inverted, mirrored;
  mp_gid histogram[MP_QUALITY_BINS]; // Of the other cells, from 0 to 1.
  mp_gid worst_cells[MP_WORST_CELLS];
  int worst_count;
} mp_quality;

extern const mp_field mp_quality_field;

mp_quality mp_mesh_measure_quality(mp_mesh *mesh);

// Measures, and adds each cell's quality as mp_quality_field. Refuses a mesh where no cell has one.
mp_quality mp_mesh_add_quality(mp_mesh *mesh);
