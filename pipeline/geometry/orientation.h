// Which cells are listed mirrored. A negative volume alone does not tell: the cell may be inverted.
// All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// For each own solid, or polygon of a planar mesh, whether it is mirrored; NULL if no cell is
// negative. Each part is given the orientation in which most of its cells are positive.
int32_t *mp_mesh_find_mirrored(mp_mesh *mesh);

// For each own polygon of a surface, whether it faces the other way than most of its part.
int32_t *mp_mesh_find_reversed(mp_mesh *mesh);

// Reverses the mirrored cells of a volume or planar mesh, or makes a curved surface consistent and
// face out of the material. Returns how many cells it reversed.
mp_gid mp_mesh_orient(mp_mesh *mesh);
