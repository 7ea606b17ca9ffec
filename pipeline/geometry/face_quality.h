#pragma once

#include "pipeline/mesh/mesh.h"

// Collective. For each own cell of a linear mesh, the worst skewness or non-orthogonality of its
// faces; NaN unless it `is_counted`.
double *mp_mesh_measure_faces(const mp_mesh *mesh, bool measures_skewness,
                              const int32_t *is_counted);
