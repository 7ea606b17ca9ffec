// Finding the other ranks that a query's box meets.
#pragma once

#include "kernels/geometry/box_tree_kernels.h"

// A rank's own tree, and one over an outline of each rank's, in which a box of `rank_level` bounds
// just one rank's outline.
typedef struct {
  mp_box_tree own, ranks;
  int rank_level, own_rank;
  bool is_spread; // Otherwise each rank has all the boxes, and there is no `ranks`.
} mp_spread_tree;

typedef struct {
  mp_spread_tree tree;
  const mp_box *boxes;
  const uint8_t *asks; // If given, only those with a bit of `mask` ask.
  int mask;
  int32_t *counts;            // The first pass fills it.
  const mp_lid *first_copies; // Only in the second pass.
  uint64_t *copy_to_rank;     // Only in the second pass.
} mp_find_met_ranks_args;

// Counts or lists the other ranks that have a box which meets the query's.
MP_KERNEL(mp_find_met_ranks, at) {
  const mp_spread_tree *tree = &a->tree;
  if (a->copy_to_rank ? a->counts[at] == 0 : a->asks && !(a->asks[at] & a->mask)) {
    a->counts[at] = 0;
    return;
  }
  int32_t count = 0;
  mp_box_walk walk = mp_walk_from_root(&tree->ranks, &a->boxes[at]);
  for (mp_lid box; mp_walk_to_next(&tree->ranks, &walk, &box);
       mp_walk_skip_below(&walk, tree->rank_level)) {
    const int rank = box >> 2 * tree->rank_level;
    if (rank != tree->own_rank && a->copy_to_rank)
      a->copy_to_rank[a->first_copies[at] + count] = (uint64_t)rank;
    count += rank != tree->own_rank;
  }
  a->counts[at] = count;
}
