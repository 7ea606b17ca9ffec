// The quality of a mesh's cells.
#pragma once

#include "io/report/report.h"
#include "pipeline/mesh/mesh.h"

// Collective. Adds the figures of a linear mesh's scaled Jacobians to `figures`, and returns the
// own cells'.
double *mp_mesh_measure_quality(const mp_mesh *mesh, json_t *figures);
