// A tree for finding the boxes that meet a given one. As in bvh.h, four consecutive boxes have a
// parent, so it needs no pointers, and the boxes should follow a curve. A family is stored in
// floats, side by side, so that one test takes all four. Rounding keeps order, and so loses no
// meeting.
#pragma once

#include "kernels/geometry/bvh.h"

MP_BEGIN_C

typedef struct {
  float low[3][MP_BRANCHES], high[3][MP_BRANCHES];
} mp_box_family;

typedef struct {
  mp_box_family *families;
  mp_vec *origin; // Of the floats. It lies among the boxes, so that those keep their digits.
  int levels;
  mp_lid level_starts[MP_MAX_TREE_LEVELS + 1];
} mp_box_tree;

// If there are `states`, only the boxes whose state is odd count.
mp_box_tree mp_box_tree_create(const mp_box *boxes, const uint8_t *states, mp_lid count);
mp_box_tree mp_box_tree_of_triangles(const mp_triangle *triangles, mp_lid count);
void mp_box_tree_free(mp_box_tree *tree);

// So many boxes, a multiple of four, that together hold all of the tree's. Some may be empty.
MP_HOST mp_box *mp_box_tree_outline(const mp_box_tree *tree, int count);

MP_END_C
