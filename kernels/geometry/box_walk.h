// Going through the boxes of a tree's lowest level that meet a given box, in their order.
#pragma once

#include "kernels/geometry/bvh_kernels.h"

MP_INLINE bool mp_boxes_meet(const mp_box *one, const mp_box *other) {
  return (one->low.x <= other->high.x) & (other->low.x <= one->high.x) &
         (one->low.y <= other->high.y) & (other->low.y <= one->high.y) &
         (one->low.z <= other->high.z) & (other->low.z <= one->high.z);
}

MP_INLINE mp_box mp_box_around(const mp_box *box, double margin) {
  const mp_vec step = mp_vec_of(margin, margin, margin);
  const mp_box wider = {mp_vec_sub(box->low, step), mp_vec_add(box->high, step)};
  return wider;
}

// The tree's layout makes a stack needless. A walk is at a family of four boxes, and has a bit for
// each that meets the query and is yet to be seen; above those, the same for the families above.
typedef struct {
  int level;
  mp_lid first;
  uint64_t pending;
} mp_box_walk;

MP_INLINE int mp_lowest_bit(unsigned four_bits) {
  return 0x12131210 >> 2 * four_bits & 3;
}

// A bit for each of a family's boxes, from `from` on, that meets the query.
MP_INLINE unsigned mp_family_meets(const mp_bvh *bvh, int level, mp_lid from, const mp_box *query) {
  const mp_box *boxes = bvh->boxes + bvh->level_starts[level];
  const mp_lid size = mp_level_size(bvh, level), first = from & -MP_BRANCHES;
  unsigned bits = 0;
  MP_UNROLLED
  for (int at = 0; at < MP_BRANCHES; at++)
    bits |=
        (unsigned)((first + at < size) & mp_boxes_meet(query, &boxes[MP_MIN(first + at, size - 1)]))
        << at;
  return bits & ~0U << (from - first);
}

MP_INLINE mp_box_walk mp_walk_from_root(const mp_bvh *bvh, const mp_box *query) {
  mp_box_walk walk = {MP_MAX(bvh->levels - 2, 0), 0, 0};
  walk.pending = bvh->levels > 0 ? mp_family_meets(bvh, walk.level, 0, query) : 0;
  return walk;
}

// A walk over the boxes after one of the lowest level.
MP_INLINE mp_box_walk mp_walk_from_box(const mp_bvh *bvh, const mp_box *query, mp_lid box) {
  mp_box_walk walk = {0, box & -MP_BRANCHES, 0};
  for (int level = 0; level < bvh->levels - 1; level++, box /= MP_BRANCHES)
    walk.pending |= (uint64_t)(mp_family_meets(bvh, level, box, query) & ~(1U << box % MP_BRANCHES))
                    << MP_BRANCHES * level;
  return walk;
}

// Leaves out all that is still to be seen below the current box of this level.
MP_INLINE void mp_walk_skip_below(mp_box_walk *walk, int level) {
  walk->pending &= ~(uint64_t)0 << MP_BRANCHES * (level - walk->level);
}

// Returns false after the last.
MP_INLINE bool mp_walk_to_next(const mp_bvh *bvh, const mp_box *query, mp_box_walk *walk,
                               mp_lid *found) {
  while (walk->pending) {
    for (; !(walk->pending & 15); walk->pending >>= MP_BRANCHES, walk->level++)
      walk->first = walk->first / MP_BRANCHES & -MP_BRANCHES;
    *found = walk->first + mp_lowest_bit(walk->pending & 15);
    walk->pending &= walk->pending - 1;
    if (walk->level == 0)
      return true;
    walk->level--;
    walk->first = *found * MP_BRANCHES;
    walk->pending =
        walk->pending << MP_BRANCHES | mp_family_meets(bvh, walk->level, walk->first, query);
  }
  return false;
}
