// Closest points on a surface that is spread over the ranks. A query goes to the rank with the
// nearest box, and then to any others that may hold something closer. All calls are collective.
#pragma once

#include "kernels/geometry/closest_point_kernels.h"
#include "pipeline/geometry/visits.h"
#include "pipeline/mesh/mesh.h"

typedef struct {
  mp_bvh bvh;
  bool is_spread; // Otherwise each rank has all the triangles, and queries stay where they are.
  mp_rank_tree ranks;
} mp_closest_point_tree;

// Shares one level of each rank's tree.
mp_rank_tree mp_rank_tree_create(const mp_bvh *bvh, mp_gid all_items);

// Any rank may give any of the triangles. If they are few beside a rank's share of the `asker`,
// whose vertices will be the queries, every rank gets them all. Otherwise, or if it is NULL, they
// stay, unless they mingle.
mp_closest_point_tree mp_closest_point_tree_create(MP_TAKES mp_triangle *triangles, mp_lid count,
                                                   const mp_mesh *asker);

// The cells of one dimension as triangles: 2 for polygons, 1 for lines, 0 for vertex cells.
mp_triangle *mp_triangles_of_cells(const mp_cells *cells, const double *points, int dimension,
                                   mp_lid *count);

// A tree of the triangles that mp_triangles_of_cells gives.
mp_closest_point_tree mp_closest_point_tree_of_cells(const mp_cells *cells, const double *points,
                                                     int dimension, const mp_mesh *asker);

void mp_closest_point_tree_free(mp_closest_point_tree *tree);

// For queries that cover a box. Its boxes are those of `bvh.triangles`.
mp_spread_tree mp_closest_point_tree_boxes(const mp_closest_point_tree *tree);

mp_hit *mp_closest_point_tree_find(const mp_closest_point_tree *tree, const double *points,
                                   mp_lid count);

// The distance of each point from the surface.
double *mp_closest_point_tree_measure(const mp_closest_point_tree *tree, const double *points,
                                      mp_lid count);

// Moves the flagged points to their closest points on the surface.
void mp_closest_point_tree_project(const mp_closest_point_tree *tree, const int32_t *is_moved,
                                   mp_lid count, double *points);
