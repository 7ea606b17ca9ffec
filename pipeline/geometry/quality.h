// The quality of cells of the first and second order, as scaled Jacobians and by other measures.
// All calls are collective.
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

mp_quality mp_mesh_measure_quality(mp_mesh *mesh);

// By mp_quality_measure, and ended by NULL.
extern const char *const mp_quality_measure_names[];
mp_field mp_quality_field(mp_quality_measure measure);

typedef struct {
  double least, mean, most;
} mp_quality_range;

// Measures, and adds a field and fills in a range for each measure whose bit is set. Refuses a mesh
// where no cell has a quality.
mp_quality mp_mesh_add_quality(mp_mesh *mesh, int measures,
                               MP_HOST mp_quality_range ranges[MP_QUALITY_MEASURES]);
