// Closest points on a surface that is spread over the ranks. A query goes to the rank with the
// nearest box, and then to any others that may hold something closer. All calls are collective.
#pragma once

#include "kernels/geometry/closest_point_kernels.h"

typedef struct {
  mp_bvh bvh;
  mp_rank_boxes *rank_boxes; // For each rank; NULL on a single rank.
} mp_closest_point_tree;

// Any rank may give any of the triangles: they are redistributed along a Hilbert curve.
mp_closest_point_tree mp_closest_point_tree_create(MP_TAKES mp_triangle *triangles, mp_lid count);

// A tree of the cells of one dimension: 2 for polygons, 1 for lines, 0 for vertex cells.
mp_closest_point_tree mp_closest_point_tree_of_cells(const mp_cells *cells, const double *points,
                                                     int dimension);

void mp_closest_point_tree_free(mp_closest_point_tree *tree);

mp_hit *mp_closest_point_tree_find(const mp_closest_point_tree *tree, const double *points,
                                   mp_lid count);

// Moves the flagged points to their closest points on the surface.
void mp_closest_point_tree_project(const mp_closest_point_tree *tree, const int32_t *is_moved,
                                   mp_lid count, double *points);
