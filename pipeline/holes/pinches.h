// A pinch is a point where two holes touch, and each has a vertex of its own.
#pragma once

#include "pipeline/mesh/mesh.h"

// Collective. Merges the vertices of rims that lie at one position, unless an edge of theirs lies
// on another, as on a seam. Returns how many are gone. `marks` are those of mp_mesh_mark_outline.
mp_gid mp_mesh_merge_pinches(mp_mesh *mesh, const int64_t *marks);
