// Closest points on a surface that is spread over the ranks. A query goes to the rank whose part
// looks nearest, and from there to any others that may hold something closer.
// All calls are collective.
#pragma once

#include "kernels/geometry/closest_point_kernels.h"

typedef struct {
  mp_bvh bvh;
  mp_rank_boxes *rank_boxes; // Of all ranks; NULL if there is one.
} mp_closest_point_tree;

// Takes the shards, which may be on any rank.
mp_closest_point_tree mp_closest_point_tree_create(mp_triangle *triangles, mp_lid count);

// Of the polygons, the lines or the vertex cells among `cells`.
mp_closest_point_tree mp_closest_point_tree_of_cells(const mp_cells *cells, const double *points,
                                                     int dimension);

void mp_closest_point_tree_free(mp_closest_point_tree *tree);

mp_hit *mp_closest_point_tree_find(const mp_closest_point_tree *tree, const double *points,
                                   mp_lid count);

// Moves the flagged points to their closest ones.
void mp_closest_point_tree_project(const mp_closest_point_tree *tree, const int32_t *is_moved,
                                   mp_lid count, double *points);
