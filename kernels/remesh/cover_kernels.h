// Finding the background's cells that a rank needs.
#pragma once

#include "kernels/geometry/closest_point_kernels.h"
#include "kernels/remesh/background.h"

// A point is sought within one reach of a star, and its walls and metric within another of that.
#define MP_REACHES_ROUND_A_STAR 4.0

typedef struct {
  mp_complex complex;
  double reach;
  mp_box *leaves;
} mp_bound_stars_args;

// Bounds the stars of a leaf's vertices, and leaves each room to grow.
MP_KERNEL(mp_bound_stars, leaf) {
  mp_box all = mp_empty_box();
  for (int64_t vert = leaf * MP_BRANCHES; vert < MP_MIN((leaf + 1) * MP_BRANCHES, a->complex.owned);
       vert++) {
    const mp_star star = mp_star_of(&a->complex, vert);
    const mp_box tight = mp_box_of_star(&a->complex, star);
    const mp_vec extent = mp_vec_sub(tight.high, tight.low);
    const mp_box box = mp_box_around(&tight, MP_REACHES_ROUND_A_STAR * a->reach);
    if (star.count > 0) {
      all.low = mp_lower_of(all.low, mp_vec_sub(box.low, extent));
      all.high = mp_upper_of(all.high, mp_vec_add(box.high, extent));
    }
  }
  a->leaves[leaf] = all;
}

MP_INLINE int mp_rank_of_leaf(const mp_rank_tree *tree, mp_lid leaf) {
  return leaf >> 2 * tree->rank_level;
}

typedef struct {
  mp_complex complex;
  const int32_t *is_touched; // NULL for all.
  mp_rank_tree cover;
  double reach;
} mp_count_uncovered_stars_args;

MP_REDUCER(mp_count_uncovered_stars, MP_OP_SUM, vert) {
  const mp_star star = mp_star_of(&a->complex, vert);
  if (star.count == 0 || (a->is_touched && !a->is_touched[vert]))
    return 0;
  const mp_box tight = mp_box_of_star(&a->complex, star);
  const mp_box need = mp_box_around(&tight, MP_REACHES_ROUND_A_STAR * a->reach);
  const mp_box inside_out = {need.high, need.low}; // A box that meets this holds the need.
  mp_leaf_walk walk = mp_leaves_in(&a->cover.bvh, inside_out);
  for (mp_lid leaf; mp_next_leaf(&a->cover.bvh, &walk, &leaf);)
    if (mp_rank_of_leaf(&a->cover, leaf) == a->cover.own_rank)
      return 0;
  return 1;
}

typedef struct {
  const mp_simplex *cells;
  const double *points;
  mp_rank_tree cover;
  int32_t *counts; // Filled by a first pass. A second is given the next two instead.
  const mp_lid *first_copies;
  uint64_t *copy_to_rank;
} mp_find_covering_ranks_args;

MP_KERNEL(mp_find_covering_ranks, at) {
  mp_site corners[4];
  mp_background_corners(a->points, &a->cells[at], corners);
  mp_leaf_walk walk = mp_leaves_in(&a->cover.bvh, mp_box_of_corners(corners));
  int count = 0, last = -1;
  for (mp_lid leaf; mp_next_leaf(&a->cover.bvh, &walk, &leaf);) {
    const int rank = mp_rank_of_leaf(&a->cover, leaf);
    if (rank != last && a->copy_to_rank)
      a->copy_to_rank[a->first_copies[at] + count] = (uint64_t)rank;
    count += rank != last;
    last = rank;
  }
  if (a->counts)
    a->counts[at] = count;
}

typedef struct {
  mp_complex complex;
  int dimension;
  int32_t *is_chosen;
} mp_choose_owned_simplices_args;

MP_KERNEL(mp_choose_owned_simplices, at) {
  const mp_simplex *cell = &a->complex.cells[at];
  a->is_chosen[at] = mp_dimension_of(cell) == a->dimension && mp_owns_cell(&a->complex, cell);
}

typedef struct {
  const mp_simplex *cells;
} mp_collect_label_flags_args;

MP_REDUCER(mp_collect_label_flags, MP_OP_OR, at) {
  return a->cells[at].label & MP_LABEL_FLAGS;
}

typedef struct {
  const mp_simplex *cells;
  const double *points;
  double *centres;
} mp_centre_simplices_args;

MP_KERNEL(mp_centre_simplices, at) {
  mp_site corners[4];
  mp_background_corners(a->points, &a->cells[at], corners);
  mp_vec_put(a->centres, at, mp_centre_of(corners, mp_dimension_of(&a->cells[at])));
}

typedef struct {
  mp_background_cells among;
  const double *points;
} mp_bound_simplices_args;

MP_KERNEL(mp_bound_simplices, leaf) {
  mp_box all = mp_empty_box();
  for (int64_t at = leaf * MP_BRANCHES; at < mp_end_of_branches(&a->among.tree, 0, leaf); at++) {
    mp_site corners[4];
    mp_background_corners(a->points, &a->among.cells[at], corners);
    const mp_box box = mp_box_of_corners(corners);
    all.low = mp_lower_of(all.low, box.low);
    all.high = mp_upper_of(all.high, box.high);
  }
  a->among.tree.boxes[leaf] = all;
}
