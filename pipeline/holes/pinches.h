#pragma once

#include "pipeline/mesh/mesh.h"

// Collective. Merges the vertices of rims that lie at one position, unless an edge of theirs lies
// on another, as on a seam. Returns how many are gone.
mp_gid mp_mesh_merge_pinches(mp_mesh *mesh);
