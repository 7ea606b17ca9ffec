// Closest points on a set of triangles, through a bounding volume hierarchy.
#pragma once

#include "kernels/array/hilbert.h"
#include "kernels/math/vec.h"

MP_BEGIN_C

// A triangle. One that repeats a corner stands for a segment or a point.
typedef struct {
  mp_vec a, b, c;
} mp_triangle;

// Of equally near points, the lowest in x, then y, then z is the closest.
typedef struct {
  mp_vec point;
  double square; // Of the distance; infinite while nothing is found.
} mp_hit;

enum { MP_BRANCHES = 4, MP_MAX_TREE_LEVELS = 17 };

// The triangles are sorted along a Hilbert curve. A box of level 0 bounds 4 consecutive triangles,
// and a higher box 4 consecutive boxes of the level below, so the tree needs no pointers.
typedef struct {
  mp_lid triangle_count;
  mp_triangle *triangles;
  mp_box *boxes;
  int levels;
  mp_lid level_starts[MP_MAX_TREE_LEVELS + 1];
} mp_bvh;

// The centre of each triangle's bounding box.
double *mp_triangle_centres(const mp_triangle *triangles, mp_lid count);

mp_bvh mp_bvh_create(MP_TAKES mp_triangle *triangles, mp_lid count);

// A tree without triangles, whose level 0 is these boxes in this order.
mp_bvh mp_bvh_of_boxes(MP_HOST const mp_box *boxes, mp_lid count);

// A tree over items of the caller's, who must fill in level 0.
mp_bvh mp_bvh_allocate(mp_lid items);

// Computes all higher levels from level 0.
void mp_bvh_bound_above_leaves(const mp_bvh *bvh);

void mp_bvh_free(mp_bvh *bvh);

// Replaces each hit by a closer one, if there is one.
void mp_bvh_improve(const mp_bvh *bvh, const double *points, mp_lid count, mp_hit *hits);

MP_END_C
