// Keeping the sums of amounts and the integrals of densities, where cells change shape or vanish
// and no share of theirs can be followed. All calls are collective, and free without such fields.
#pragma once

#include "kernels/mesh/measure_kernels.h"
#include "pipeline/mesh/mesh.h"

// Each set can keep its own totals only if the operation moves no cell between sets.
typedef enum { MP_TOTALS_OF_THE_MESH, MP_TOTALS_OF_EACH_SET } mp_totals_scope;

// For each component of each such cell field, a total for each dimension of cell.
typedef struct {
  MP_HOST double *values;
  int count, dimension;
  mp_totals_scope scope;
} mp_totals;

mp_totals mp_mesh_take_totals(const mp_mesh *mesh, mp_totals_scope scope);

// Spreads what each total has lost over the cells, in proportion to the size of their values.
void mp_mesh_restore_totals(mp_mesh *mesh, MP_TAKES mp_totals totals);

// The present value of one total.
double mp_mesh_total(const mp_mesh *mesh, const mp_total_terms *terms);

// Corrects the field so that one total is `wanted`. Returns the relative size of the correction.
double mp_mesh_restore_total(const mp_mesh *mesh, const mp_total_terms *terms, double wanted);

// Divides each cell's amounts by its measure, or multiplies them again. Between the two, an amount
// grows with its cell.
void mp_mesh_convert_amounts(mp_mesh *mesh, bool to_densities);
