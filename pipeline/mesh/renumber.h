// Sorting the file's rows along a Hilbert curve.
#pragma once

#include "pipeline/mesh/mesh.h"

// The mean distance in rows between the ends of the cells' edges. NaN if there are none.
typedef struct {
  double before, after;
} mp_renumber_result;

// Collective. Leaves the mesh in file order.
mp_renumber_result mp_mesh_renumber(mp_mesh *mesh);
