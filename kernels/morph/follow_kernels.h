// Inverse distance weighting of rigid motions, after Luke, Collins and Blades. The weights fall so
// fast that a vertex near a wall follows that wall alone. Far anchors count in groups, as in Barnes
// and Hut's tree.
#pragma once

#include "kernels/geometry/guard_kernels.h"
#include "kernels/morph/anchor_kernels.h"

enum { MP_ANCHORS_IN_A_GROUP = 4, MP_MOST_ANCHOR_LEVELS = 18 };

// Level 0 has the anchors along a Hilbert curve, and each further one a node for four of the level
// below.
typedef struct {
  mp_anchor *nodes;
  int levels;
  mp_lid starts[MP_MOST_ANCHOR_LEVELS + 1];
} mp_anchor_tree;

typedef struct {
  const mp_anchor *anchors;
  double *points;
} mp_list_anchor_points_args;

MP_KERNEL(mp_list_anchor_points, at) {
  mp_vec_put(a->points, at, a->anchors[at].point);
}

// How far an anchor's motion takes the point at this offset from it.
MP_INLINE mp_vec mp_anchor_move(const mp_anchor *anchor, mp_vec offset) {
  return mp_vec_add(anchor->shift, mp_matrix_times(&anchor->turn, offset));
}

typedef struct {
  mp_anchor_tree tree;
  int level;
} mp_group_anchors_args;

// A group's motion is the weighted mean of its members', everywhere.
MP_KERNEL(mp_group_anchors, at) {
  const mp_lid *starts = a->tree.starts + a->level;
  const mp_anchor *first = a->tree.nodes + starts[-1] + MP_ANCHORS_IN_A_GROUP * at,
                  *end = MP_MIN(first + MP_ANCHORS_IN_A_GROUP, a->tree.nodes + starts[0]);
  const mp_vec zero = mp_vec_of(0, 0, 0);
  mp_anchor group = {zero, 0, 0, zero, mp_diagonal_matrix(zero)};
  for (const mp_anchor *member = first; member < end; member++) {
    group.weight += member->weight;
    group.point = mp_vec_add(group.point,
                             mp_vec_scale(member->weight, mp_vec_sub(member->point, first->point)));
  }
  const double per_weight = group.weight > 0 ? 1 / group.weight : 0;
  group.point = mp_vec_add(first->point, mp_vec_scale(per_weight, group.point));
  for (const mp_anchor *member = first; member < end; member++) {
    const mp_vec offset = mp_vec_sub(group.point, member->point);
    group.radius = fmax(group.radius, member->radius + mp_vec_norm(offset));
    group.shift = mp_vec_add(
        group.shift, mp_vec_scale(per_weight * member->weight, mp_anchor_move(member, offset)));
    mp_matrix_add(&group.turn, per_weight * member->weight, &member->turn);
  }
  a->tree.nodes[starts[0] + at] = group;
}

typedef struct {
  mp_anchor_tree tree;
  int dimension;
  double unit; // One over the square of the mesh's size, so that no weight overflows.
  const int32_t *roles;
  const double *before;
  double *after;
} mp_follow_anchors_args;

// A group gives way to its members gradually, so that the moves have no jumps for small cells to
// fall into.
MP_KERNEL(mp_follow_anchors, vert) {
  if (a->roles[vert] != MP_FOLLOWS)
    return;
  const mp_anchor_tree *tree = &a->tree;
  const mp_vec point = mp_vec_at(a->before, vert);
  double shares[MP_MOST_ANCHOR_LEVELS], weights = 0;
  mp_vec sum = mp_vec_of(0, 0, 0);
  int level = tree->levels - 1;
  shares[level] = 1;
  for (mp_lid node = 0; level < tree->levels;) {
    const mp_anchor *anchor = &tree->nodes[tree->starts[level] + node];
    const mp_vec offset = mp_vec_sub(point, anchor->point);
    const double square = mp_vec_norm2(offset), size = anchor->radius * anchor->radius;
    const double whole = square >= 5 * size   ? 1
                         : square <= 2 * size ? 0
                                              : (square / size - 2) * (1.0 / 3);
    if (whole > 0) {
      const double near = square * a->unit + 1e-40;
      const double weight =
          shares[level] * whole * anchor->weight / (near * (a->dimension == 3 ? near : sqrt(near)));
      sum = mp_vec_add(sum, mp_vec_scale(weight, mp_anchor_move(anchor, offset)));
      weights += weight;
    }
    if (whole < 1) {
      shares[level - 1] = shares[level] * (1 - whole);
      level--;
      node *= MP_ANCHORS_IN_A_GROUP;
      continue;
    }
    for (; level < tree->levels && ((node + 1) % MP_ANCHORS_IN_A_GROUP == 0 ||
                                    tree->starts[level] + node + 1 == tree->starts[level + 1]);
         level++)
      node /= MP_ANCHORS_IN_A_GROUP;
    node++;
  }
  if (weights > 0 && mp_vec_norm2(sum) > 0)
    mp_vec_put(a->after, vert, mp_vec_add(point, mp_vec_scale(1 / weights, sum)));
}

enum { MP_STEP_IS_ROUGH = 1, MP_STEP_SPOILS = 2 };

typedef struct {
  mp_quality_context context;
  const double *start, *before, *after;
} mp_judge_step_args;

// A step is rough if a cell loses a third of its scaled Jacobian in it, and spoils one that has
// only a twentieth of its first left.
MP_REDUCER(mp_judge_step, MP_OP_OR, cell) {
  if (!mp_has_quality(&a->context, cell))
    return 0;
  const double first = mp_guarded_quality(&a->context, cell, a->start, a->start);
  if (!(first > 0))
    return 0;
  const double before =
      a->before == a->start ? first : mp_guarded_quality(&a->context, cell, a->before, a->before);
  const double after = mp_guarded_quality(&a->context, cell, a->before, a->after);
  return (after > before / 1.5 ? 0 : MP_STEP_IS_ROUGH) | (after > first / 20 ? 0 : MP_STEP_SPOILS);
}
