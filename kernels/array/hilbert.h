// Order along a Hilbert curve: it keeps neighbours near in memory, and its pieces compact.
#pragma once

#include "kernels/math/vec.h"

MP_BEGIN_C

// The bounds of `count` points, as ordered bits (base.h): three lows, then three highs inverted,
// so that MP_OP_MIN combines the bounds of several ranks.
void mp_bounds_measure(const double *points, int64_t count, uint64_t bounds[6]);
mp_box mp_box_from_bounds(const uint64_t bounds[6]);

// Enough levels to tell apart the vertices of a surface with so many. Keys have 3 bits a level.
int mp_hilbert_levels(mp_gid vert_count);

// The curve fills the cube that starts at the box's low corner.
uint64_t *mp_hilbert_keys(const double *points, mp_lid count, const mp_box *box, int levels);

MP_END_C
