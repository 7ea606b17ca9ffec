// Building a tree of boxes, and going through those that meet a query, in their order.
#pragma once

#include "kernels/geometry/box_tree.h"
#include "kernels/geometry/bvh_kernels.h"

#include <float.h>

typedef struct {
  const mp_triangle *triangles;
  double margin;
  mp_box *boxes;
} mp_surround_triangles_args;

MP_KERNEL(mp_surround_triangles, at) {
  const mp_box bounds = mp_triangle_bounds(&a->triangles[at]);
  a->boxes[at] = mp_box_around(&bounds, a->margin);
}

typedef struct {
  const double *points;
  double margin;
  mp_box *boxes;
} mp_surround_points_args;

MP_KERNEL(mp_surround_points, at) {
  const mp_box point = {mp_vec_at(a->points, at), mp_vec_at(a->points, at)};
  a->boxes[at] = mp_box_around(&point, a->margin);
}

typedef struct {
  const mp_box *boxes;
  mp_lid count;
  mp_vec *origin;
} mp_choose_origin_args;

// A corner of the first box, from the middle on, that is not empty.
MP_KERNEL(mp_choose_origin, only) {
  for (int64_t at = a->count / 2; at < a->count + (int64_t)a->count / 2; at++) {
    const mp_box box = a->boxes[at % a->count];
    if (box.low.x <= box.high.x) {
      a->origin[only] = box.low;
      return;
    }
  }
}

typedef struct {
  float low[3], high[3];
} mp_float_box;

// Only an empty box is infinite, so that no query meets one.
MP_INLINE mp_float_box mp_round_box(const mp_box_tree *tree, const mp_box *box) {
  const mp_vec low = mp_vec_sub(box->low, *tree->origin),
               high = mp_vec_sub(box->high, *tree->origin);
  const float most = box->low.x <= box->high.x ? FLT_MAX : INFINITY;
  mp_float_box rounded = {{(float)low.x, (float)low.y, (float)low.z},
                          {(float)high.x, (float)high.y, (float)high.z}};
  for (int axis = 0; axis < 3; axis++) {
    rounded.low[axis] = MP_MAX(MP_MIN(rounded.low[axis], most), -most);
    rounded.high[axis] = MP_MAX(MP_MIN(rounded.high[axis], most), -most);
  }
  return rounded;
}

typedef struct {
  mp_box_tree tree;
  const mp_box *boxes;
  const uint8_t *states;
  mp_lid count;
} mp_round_boxes_args;

MP_KERNEL(mp_round_boxes, at) {
  mp_box_family family;
  MP_UNROLLED
  for (int child = 0; child < MP_BRANCHES; child++) {
    const int64_t row = MP_BRANCHES * at + child;
    const mp_box box =
        row < a->count && (!a->states || a->states[row] & 1) ? a->boxes[row] : mp_empty_box();
    const mp_float_box rounded = mp_round_box(&a->tree, &box);
    for (int axis = 0; axis < 3; axis++) {
      family.low[axis][child] = rounded.low[axis];
      family.high[axis][child] = rounded.high[axis];
    }
  }
  a->tree.families[at] = family;
}

typedef struct {
  mp_box_tree tree;
  int level;
} mp_bound_families_args;

MP_KERNEL(mp_bound_families, at) {
  const mp_lid *starts = a->tree.level_starts + a->level;
  mp_box_family family;
  MP_UNROLLED
  for (int child = 0; child < MP_BRANCHES; child++) {
    const int64_t row = starts[-1] + MP_BRANCHES * at + child;
    const mp_box_family *below = &a->tree.families[MP_MIN(row, starts[0] - 1)];
    for (int axis = 0; axis < 3; axis++) {
      const float *low = below->low[axis], *high = below->high[axis];
      const float least = MP_MIN(MP_MIN(low[0], low[1]), MP_MIN(low[2], low[3])),
                  most = MP_MAX(MP_MAX(high[0], high[1]), MP_MAX(high[2], high[3]));
      family.low[axis][child] = row < starts[0] ? least : INFINITY;
      family.high[axis][child] = row < starts[0] ? most : -INFINITY;
    }
  }
  a->tree.families[starts[0] + at] = family;
}

typedef struct {
  mp_box_tree tree;
  int level;
  mp_box *boxes;
} mp_widen_floats_args;

// Turns one level's boxes back into doubles, widened to hold whatever was rounded into them.
MP_KERNEL(mp_widen_floats, at) {
  const int64_t row = a->tree.level_starts[a->level] + at / MP_BRANCHES;
  a->boxes[at] = mp_empty_box();
  if (row >= a->tree.level_starts[a->level + 1])
    return;
  const mp_box_family *family = &a->tree.families[row];
  const int child = (int)(at % MP_BRANCHES);
  const mp_vec origin = *a->tree.origin,
               low = mp_vec_of(family->low[0][child], family->low[1][child], family->low[2][child]),
               high = mp_vec_of(family->high[0][child], family->high[1][child],
                                family->high[2][child]);
  const mp_box box = {mp_vec_add(origin, low), mp_vec_add(origin, high)};
  const double size = mp_vec_norm(low) + mp_vec_norm(high);
  if (low.x <= high.x)
    a->boxes[at] = mp_box_around(&box, size < (double)FLT_MAX
                                           ? 0x1p-22 * size + 0x1p-50 * mp_vec_norm(origin) + 1e-44
                                           : 1e150);
}

// A walk is at one family, and has a bit for each of its boxes that meets the query and is yet to
// be seen; above those, the same for the families above.
typedef struct {
  mp_float_box query;
  int level;
  mp_lid family;
  uint64_t pending;
} mp_box_walk;

// A bit for each of a family's boxes that meets the query.
MP_INLINE unsigned mp_family_meets(const mp_box_tree *tree, int level, mp_lid at,
                                   const mp_float_box *query) {
  const mp_box_family *family = &tree->families[tree->level_starts[level] + at];
#ifdef __CUDACC__
  unsigned bits = 15;
  for (int axis = 0; axis < 3; axis++) {
    const float4 low = *(const float4 *)family->low[axis],
                 high = *(const float4 *)family->high[axis];
    const float from = query->low[axis], to = query->high[axis];
    bits &= (low.x <= to && from <= high.x) | (low.y <= to && from <= high.y) << 1 |
            (low.z <= to && from <= high.z) << 2 | (low.w <= to && from <= high.w) << 3;
  }
  return bits;
#else
  typedef float floats __attribute__((vector_size(16), may_alias));
  typedef int32_t ints __attribute__((vector_size(16)));
  ints bits = {1, 2, 4, 8};
  MP_UNROLLED
  for (int axis = 0; axis < 3; axis++)
    bits &= (*(const floats *)family->low[axis] <= query->high[axis]) &
            (*(const floats *)family->high[axis] >= query->low[axis]);
  bits |= __builtin_shufflevector(bits, bits, 2, 3, 0, 1);
  return (unsigned)(bits[0] | bits[1]);
#endif
}

MP_INLINE mp_box_walk mp_walk_from_root(const mp_box_tree *tree, const mp_box *query) {
  mp_box_walk walk = {mp_round_box(tree, query), tree->levels - 1, 0, 0};
  walk.pending = tree->levels > 0 ? mp_family_meets(tree, walk.level, 0, &walk.query) : 0;
  return walk;
}

// A walk over the boxes after one of the tree's own.
MP_INLINE mp_box_walk mp_walk_from_box(const mp_box_tree *tree, const mp_box *query, mp_lid box) {
  mp_box_walk walk = {mp_round_box(tree, query), 0, box >> 2, 0};
  for (int level = 0; level < tree->levels; level++, box >>= 2)
    walk.pending |=
        (uint64_t)(mp_family_meets(tree, level, box >> 2, &walk.query) & 14U << (box & 3))
        << MP_BRANCHES * level;
  return walk;
}

// Leaves out all that is still to be seen below the current box of this level.
MP_INLINE void mp_walk_skip_below(mp_box_walk *walk, int level) {
  walk->pending &= ~(uint64_t)0 << MP_BRANCHES * (level - walk->level);
}

MP_INLINE int mp_lowest_bit(uint64_t bits) {
#ifdef __CUDACC__
  return __ffsll((long long)bits) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

// Returns false after the last. A box that only comes within rounding of the query may be found
// too.
MP_INLINE bool mp_walk_to_next(const mp_box_tree *tree, mp_box_walk *walk, mp_lid *found) {
  while (walk->pending) {
    const int bit = mp_lowest_bit(walk->pending), climb = bit / MP_BRANCHES;
    walk->pending = (walk->pending & (walk->pending - 1)) >> MP_BRANCHES * climb;
    walk->level += climb;
    walk->family >>= 2 * climb;
    *found = MP_BRANCHES * walk->family + bit % MP_BRANCHES;
    if (walk->level == 0)
      return true;
    walk->family = *found;
    walk->pending =
        walk->pending << MP_BRANCHES | mp_family_meets(tree, --walk->level, *found, &walk->query);
  }
  return false;
}
