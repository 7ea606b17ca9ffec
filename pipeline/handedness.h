// Which cells are listed mirrored. A negative volume alone does not tell: the cell may be inverted.
// Two cells that fit run round their shared side in opposite senses, and that spreads one
// handedness through each connected part. All calls are collective.
#pragma once

#include "pipeline/mesh.h"

// A flag for each own solid, or for each polygon of a planar mesh; NULL if none is negative.
// A part has the handedness of most of its cells.
int32_t *mp_mesh_find_mirrored(const mp_mesh *mesh);

// The same for solids or for polygons, by the sum of `votes` over each part. It spoils the votes.
// Counts the cells of one-sided parts, which have no handedness, and leaves their flags down.
int32_t *mp_mesh_spread_handedness(const mp_mesh *mesh, bool of_solids, int64_t *votes,
                                   int64_t *one_sided_cells);
