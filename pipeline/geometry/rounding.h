#pragma once

#include "pipeline/mesh/mesh.h"

// Collective. Rounds new points to the mesh's precision. Float32 points become float64 rather than
// fold a cell.
void mp_mesh_round_points(mp_mesh *mesh, const char *operation);
