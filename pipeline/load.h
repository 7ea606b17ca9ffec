#pragma once

#include "pipeline/mesh.h"

// Collective. Each rank reads and checks an equal block of rows, straight onto the back end.
// Free the mesh whether or not this succeeds.
bool mp_mesh_load(mp_mesh *mesh, const char *path);
