// Order along a Hilbert curve: it keeps neighbours near in memory, and partitions compact.
#pragma once

#include "kernels/math/vec.h"

MP_BEGIN_C

// The bounds of `count` points, as ordered bits (base.h): the low corner, then the high one
// inverted, so that MP_OP_MIN combines the bounds of several ranks.
void mp_bounds_measure(const double *points, int64_t count, MP_HOST uint64_t bounds[6]);
mp_box mp_box_from_bounds(MP_HOST const uint64_t bounds[6]);

// Enough levels to tell apart the vertices of a surface of this size. A key has 3 bits per level.
int mp_hilbert_levels(mp_gid vert_count);

// Each point's place on the Hilbert curve through a cube that covers the box from its low corner.
uint64_t *mp_hilbert_keys(const double *points, mp_lid count, const mp_box *box, int levels);

typedef struct {
  mp_lid *sorted_to_old;
  bool has_long_ties; // Of points that coincide.
} mp_curve_order;

// Sorts points along the curve. A far point, or a dense cluster, makes many keys tie. So each run
// of more than `longest_tie` equal keys is sorted again, along a curve through its own box.
mp_curve_order mp_hilbert_order(const double *points, mp_lid count, int levels, mp_lid longest_tie);

MP_END_C
