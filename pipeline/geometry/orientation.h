// Which cells are listed mirrored. A negative volume alone does not tell: the cell may be inverted.
// Two cells that fit run round their shared side in opposite senses, and that spreads one
// handedness through each connected part. All calls are collective.
#pragma once

#include "kernels/geometry/jacobian.h"
#include "pipeline/mesh/mesh.h"

// A flag for each own solid, or for each polygon of a planar mesh; NULL if none is negative.
// A part has the handedness of most of its cells.
int32_t *mp_mesh_find_mirrored(const mp_mesh *mesh);

// For the mesh's own cells. Free its flags.
mp_quality_context mp_mesh_quality_context(const mp_mesh *mesh);

// Turns mirrored volume cells positive, and a surface's cells consistent and outward. Returns how
// many it turned.
mp_gid mp_mesh_orient(mp_mesh *mesh);
