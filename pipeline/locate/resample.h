// Keeping point fields where they are in space, while an operation moves the vertices. All calls
// are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// Call it before the operation, which must not move the rows once the mesh has its overlap. Returns
// a copy of the points.
double *mp_resample_begin(mp_mesh *mesh, const char *operation);

// Returns how many vertices have left the mesh as it was.
mp_gid mp_resample_end(mp_mesh *mesh, MP_TAKES double *before);
