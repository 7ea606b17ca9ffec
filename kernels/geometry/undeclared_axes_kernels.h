// Whether the vertices on opposite sides of a mesh's box match, by hashes of their positions.
#pragma once

#include "kernels/backend/launch.h"

#include <math.h>

// For each axis, and its low and then its high side of the box: a count of vertices, then a hash.
enum { MP_SIDE_SUMS = 12 };

typedef struct {
  const double *points;
  double low[3], high[3], thickness[3], per_length[3];
  int64_t *sums;
} mp_hash_box_sides_args;

// The grid of the hash is offset, so that no round coordinate lies on one of its lines.
MP_KERNEL(mp_hash_box_sides, vert) {
  const double *point = a->points + 3 * vert;
  for (int side = 0; side < 6; side++) {
    const int axis = side / 2;
    if (!(fabs(point[axis] - (side % 2 ? a->high[axis] : a->low[axis])) < a->thickness[axis]))
      continue;
    uint64_t hash = 0;
    for (int other = 0; other < 3; other++)
      hash = mp_hash_pair(
          hash, other == axis
                    ? 0
                    : (uint64_t)((point[other] - a->low[other]) * a->per_length[other] + 0.381966));
    mp_atomic_add_wide(&a->sums[2 * side], 1);
    mp_atomic_add_wide(&a->sums[2 * side + 1], (int64_t)hash);
  }
}
