// Which cells are listed mirrored. A negative volume alone does not tell: the cell may be inverted.
// Consistently oriented neighbours run round their shared side in opposite senses, which spreads
// one orientation through each connected part. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// For each own solid, or polygon of a planar mesh, whether it is mirrored; NULL if no cell is
// negative. Each part is given the orientation in which most of its cells are positive.
int32_t *mp_mesh_find_mirrored(mp_mesh *mesh);

// Reverses the mirrored cells of a volume or planar mesh, or makes a curved surface consistent and
// outward. Returns how many cells it reversed.
mp_gid mp_mesh_orient(mp_mesh *mesh);
