// Boxes and closest points, and building and searching the tree of bvh.h.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/geometry/bvh.h"

MP_INLINE mp_vec mp_lower_of(mp_vec a, mp_vec b) {
  return mp_vec_of(MP_MIN(a.x, b.x), MP_MIN(a.y, b.y), MP_MIN(a.z, b.z));
}

MP_INLINE mp_vec mp_upper_of(mp_vec a, mp_vec b) {
  return mp_vec_of(MP_MAX(a.x, b.x), MP_MAX(a.y, b.y), MP_MAX(a.z, b.z));
}

MP_INLINE mp_box mp_empty_box(void) {
  const double far = (double)INFINITY;
  const mp_box box = {{far, far, far}, {-far, -far, -far}};
  return box;
}

MP_INLINE mp_box mp_triangle_bounds(const mp_triangle *triangle) {
  const mp_box bounds = {mp_lower_of(triangle->a, mp_lower_of(triangle->b, triangle->c)),
                         mp_upper_of(triangle->a, mp_upper_of(triangle->b, triangle->c))};
  return bounds;
}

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

MP_INLINE mp_vec mp_clamp(mp_vec point, const mp_box *bounds) {
  return mp_lower_of(mp_upper_of(point, bounds->low), bounds->high);
}

MP_INLINE double mp_gap_square(mp_vec point, const mp_box *bounds) {
  return mp_vec_norm2(mp_vec_sub(mp_clamp(point, bounds), point));
}

MP_INLINE bool mp_hit_is_closer(const mp_hit *hit, const mp_hit *other) {
  if (hit->square != other->square)
    return hit->square < other->square;
  const mp_vec a = hit->point, b = other->point;
  return a.x != b.x ? a.x < b.x : a.y != b.y ? a.y < b.y : a.z < b.z;
}

// Keeps `point` if it is the closest yet. Clamped to its triangle's box, it is never nearer than an
// enclosing box, even after rounding. So any tree finds what testing every triangle would.
MP_INLINE void mp_offer(mp_hit *best, mp_vec query, mp_vec point, const mp_box *bounds) {
  mp_hit hit = {mp_vec_add(mp_clamp(point, bounds), mp_vec_of(0, 0, 0)), 0}; // -0 + 0 is 0.
  hit.square = mp_vec_norm2(mp_vec_sub(hit.point, query));
  if (mp_hit_is_closer(&hit, best))
    *best = hit;
}

MP_INLINE mp_vec mp_nearest_on_segment(mp_vec query, mp_vec from, mp_vec to) {
  const mp_vec edge = mp_vec_sub(to, from);
  const double along = mp_vec_dot(mp_vec_sub(query, from), edge), square = mp_vec_norm2(edge);
  return along <= 0        ? from
         : along >= square ? to
                           : mp_vec_add(from, mp_vec_scale(along / square, edge));
}

MP_INLINE void mp_search_triangle(mp_hit *best, mp_vec query, const mp_triangle *triangle) {
  const mp_box bounds = mp_triangle_bounds(triangle);
  if (mp_gap_square(query, &bounds) > best->square)
    return;
  const mp_vec corners[4] = {triangle->a, triangle->b, triangle->c, triangle->a};
  const mp_vec normal =
      mp_vec_cross(mp_vec_sub(triangle->b, triangle->a), mp_vec_sub(triangle->c, triangle->a));
  bool is_inside = true;
  for (int edge = 0; edge < 3; edge++) {
    const mp_vec from = corners[edge], to = corners[edge + 1];
    if (mp_vec_dot(mp_vec_cross(mp_vec_sub(to, from), mp_vec_sub(query, from)), normal) > 0)
      continue;
    is_inside = false;
    mp_offer(best, query, mp_nearest_on_segment(query, from, to), &bounds);
  }
  if (is_inside) {
    const double height = mp_vec_dot(mp_vec_sub(query, triangle->a), normal) / mp_vec_norm2(normal);
    mp_offer(best, query, mp_vec_sub(query, mp_vec_scale(height, normal)), &bounds);
  }
}

MP_INLINE mp_lid mp_level_size(const mp_bvh *bvh, int level) {
  return level < 0 ? bvh->triangle_count : bvh->level_starts[level + 1] - bvh->level_starts[level];
}

MP_INLINE mp_lid mp_end_of_branches(const mp_bvh *bvh, int level, int64_t box) {
  return (mp_lid)MP_MIN((box + 1) * MP_BRANCHES, mp_level_size(bvh, level - 1));
}

typedef struct {
  const mp_triangle *triangles;
  double *centres;
} mp_centre_triangles_args;

MP_KERNEL(mp_centre_triangles, at) {
  const mp_box bounds = mp_triangle_bounds(&a->triangles[at]);
  mp_vec_put(a->centres, at, mp_vec_scale(0.5, mp_vec_add(bounds.low, bounds.high)));
}

typedef struct {
  mp_bvh bvh;
  int level;
} mp_bound_level_args;

// Computes one level's boxes from the level below, or from the triangles.
MP_KERNEL(mp_bound_level, box) {
  const mp_bvh *bvh = &a->bvh;
  mp_box all = mp_empty_box();
  for (int64_t at = box * MP_BRANCHES; at < mp_end_of_branches(bvh, a->level, box); at++) {
    const mp_box one = a->level == 0 ? mp_triangle_bounds(&bvh->triangles[at])
                                     : bvh->boxes[bvh->level_starts[a->level - 1] + at];
    all.low = mp_lower_of(all.low, one.low);
    all.high = mp_upper_of(all.high, one.high);
  }
  bvh->boxes[bvh->level_starts[a->level] + box] = all;
}

typedef struct {
  double gap;
  mp_lid box;
  int level;
} mp_visit;

enum { MP_MAX_VISITS = (MP_BRANCHES - 1) * MP_MAX_TREE_LEVELS + 1 };

MP_INLINE mp_visit mp_root_of(const mp_bvh *bvh) {
  const mp_visit root = {0, 0, bvh->levels - 1};
  return root;
}

// Pushes the branches that may hold something closer, with the nearest on top.
MP_INLINE int mp_push_branches(const mp_bvh *bvh, mp_visit parent, mp_vec query, double best,
                               mp_visit *stack, int depth) {
  const int bottom = depth, level = parent.level - 1;
  const mp_box *boxes = bvh->boxes + bvh->level_starts[level];
  const mp_lid end = mp_end_of_branches(bvh, parent.level, parent.box);
  for (mp_lid box = parent.box * MP_BRANCHES; box < end; box++) {
    const mp_visit visit = {mp_gap_square(query, &boxes[box]), box, level};
    if (visit.gap > best)
      continue;
    int at = depth++;
    for (; at > bottom && stack[at - 1].gap < visit.gap; at--)
      stack[at] = stack[at - 1];
    stack[at] = visit;
  }
  return depth;
}

typedef struct {
  mp_bvh bvh;
  const mp_lid *order;
  const double *points;
  mp_hit *hits;
} mp_search_tree_args;

// A depth-first branch-and-bound search, which starts from the hit that the point already has.
MP_KERNEL(mp_search_tree, at) {
  const mp_bvh *bvh = &a->bvh;
  const mp_vec query = mp_vec_at(a->points, a->order[at]);
  mp_hit best = a->hits[a->order[at]];
  mp_visit stack[MP_MAX_VISITS];
  stack[0] = mp_root_of(bvh);
  for (int depth = 1; depth > 0;) {
    const mp_visit visit = stack[--depth];
    if (visit.gap > best.square)
      continue;
    if (visit.level > 0) {
      depth = mp_push_branches(bvh, visit, query, best.square, stack, depth);
      continue;
    }
    for (mp_lid triangle = visit.box * MP_BRANCHES;
         triangle < mp_end_of_branches(bvh, 0, visit.box); triangle++)
      mp_search_triangle(&best, query, &bvh->triangles[triangle]);
  }
  a->hits[a->order[at]] = best;
}
