// Making the caps of holes part of the mesh.
#pragma once

#include "pipeline/holes/caps.h"

// Collective. The new rows follow the old ones, hole after hole, and have fields and sets from the
// rims.
void mp_mesh_graft_caps(mp_mesh *mesh, const mp_holes *holes, const mp_caps *caps);
