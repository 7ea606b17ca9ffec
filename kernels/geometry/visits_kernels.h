#pragma once

#include "kernels/geometry/box_walk.h"
#include "kernels/geometry/closest_point_kernels.h"

typedef struct {
  mp_rank_tree tree;
  const mp_box *boxes;
  const int32_t *asks;        // NULL for all.
  int32_t *counts;            // A first pass fills this;
  const mp_lid *first_copies; // a second is given these two as well.
  uint64_t *copy_to_rank;
} mp_find_met_ranks_args;

// Counts or lists the other ranks that have a box which meets the query's.
MP_KERNEL(mp_find_met_ranks, at) {
  const mp_rank_tree *tree = &a->tree;
  if (a->copy_to_rank ? a->counts[at] == 0 : a->asks && !a->asks[at]) {
    a->counts[at] = 0;
    return;
  }
  const mp_box query = a->boxes[at];
  int32_t count = 0;
  mp_box_walk walk = mp_walk_from_root(&tree->bvh, &query);
  for (mp_lid box; mp_walk_to_next(&tree->bvh, &query, &walk, &box);
       mp_walk_skip_below(&walk, tree->rank_level)) {
    const mp_visit visit = {0, box, 0};
    const int rank = mp_rank_of_box(tree, visit);
    if (rank != tree->own_rank && a->copy_to_rank)
      a->copy_to_rank[a->first_copies[at] + count] = (uint64_t)rank;
    count += rank != tree->own_rank;
  }
  a->counts[at] = count;
}
