// Turning cells into a tree's triangles, and finding the ranks that a query must visit.
#pragma once

#include "kernels/geometry/bvh_kernels.h"
#include "kernels/mesh/cells.h"

#include <float.h>

typedef struct {
  mp_cells cells; // Triangulated already.
  int dimension;
  int32_t *counts;
} mp_count_tree_triangles_args;

MP_KERNEL(mp_count_tree_triangles, cell) {
  a->counts[cell] = mp_type_dimension(a->cells.types[cell]) == a->dimension
                        ? mp_ragged_length(&a->cells.layout, cell) - a->dimension
                        : 0;
}

typedef struct {
  mp_cells cells;
  int dimension;
  const double *points;
  const mp_lid *first_triangles, *triangle_to_cell;
  mp_triangle *triangles;
} mp_make_triangles_args;

// A segment or a point becomes a triangle that repeats a corner.
MP_KERNEL(mp_make_triangles, at) {
  const mp_lid cell = a->triangle_to_cell[at];
  const mp_lid *verts = mp_cell_verts(&a->cells, cell) + (at - a->first_triangles[cell]);
  const mp_triangle triangle = {mp_vec_at(a->points, verts[0]),
                                mp_vec_at(a->points, verts[a->dimension > 0]),
                                mp_vec_at(a->points, verts[a->dimension])};
  a->triangles[at] = triangle;
}

typedef struct {
  mp_hit *hits;
} mp_clear_hits_args;

MP_KERNEL(mp_clear_hits, at) {
  const mp_hit nothing = {{0, 0, 0}, (double)INFINITY};
  a->hits[at] = nothing;
}

// What every rank knows of all ranks' trees: a tree over one level of each. Every rank gives as
// many boxes, some of them empty, so that a box of `rank_level` bounds just one rank's.
typedef struct {
  mp_bvh bvh;
  int rank_level, own_rank;
} mp_rank_tree;

// The one rank that a box belongs to, or -1 for a box above the ranks.
MP_INLINE int mp_rank_of_box(const mp_rank_tree *tree, mp_visit visit) {
  return visit.level > tree->rank_level ? -1 : visit.box >> 2 * (tree->rank_level - visit.level);
}

typedef struct {
  mp_rank_tree tree;
  const double *points;
  uint64_t *nearest_ranks;
} mp_find_nearest_ranks_args;

// The rank with the nearest box. In a tie, the query stays on its own rank if it can.
MP_KERNEL(mp_find_nearest_ranks, at) {
  const mp_vec query = mp_vec_at(a->points, at);
  double least = DBL_MAX;
  int nearest = -1;
  mp_visit stack[MP_MAX_VISITS];
  stack[0] = mp_root_of(&a->tree.bvh);
  for (int depth = 1; depth > 0;) {
    const mp_visit visit = stack[--depth];
    const int rank = mp_rank_of_box(&a->tree, visit), own = a->tree.own_rank;
    if (visit.gap > least || (visit.gap == least && (nearest == own || (rank >= 0 && rank != own))))
      continue;
    if (visit.level > 0) {
      depth = mp_push_branches(&a->tree.bvh, visit, query, least, stack, depth);
      continue;
    }
    least = visit.gap;
    nearest = rank;
  }
  a->nearest_ranks[at] = (uint64_t)(nearest < 0 ? a->tree.own_rank : nearest);
}

typedef struct {
  mp_rank_tree tree;
  const double *points;
  const mp_hit *hits;         // NULL for hits at the points themselves.
  int32_t *counts;            // The first pass fills it.
  const mp_lid *first_copies; // Only in the second pass.
  uint64_t *copy_to_rank;     // Only in the second pass.
} mp_find_rival_ranks_args;

// Counts or lists the other ranks that may hold a point at least as close as the query's hit.
MP_REDUCER(mp_find_rival_ranks, MP_OP_SUM, at) {
  if (a->copy_to_rank && a->counts[at] == 0)
    return 0;
  const mp_vec query = mp_vec_at(a->points, at);
  const double limit = a->hits ? fmin(a->hits[at].square, DBL_MAX) : 0;
  int32_t count = 0;
  mp_visit stack[MP_MAX_VISITS];
  stack[0] = mp_root_of(&a->tree.bvh);
  for (int depth = 1, last = a->tree.own_rank; depth > 0;) {
    const mp_visit visit = stack[--depth];
    const int rank = mp_rank_of_box(&a->tree, visit);
    if (rank == a->tree.own_rank || rank == last) // A rank's boxes are visited one after another.
      continue;
    if (visit.level > 0) {
      depth = mp_push_branches(&a->tree.bvh, visit, query, limit, stack, depth);
      continue;
    }
    if (a->copy_to_rank)
      a->copy_to_rank[a->first_copies[at] + count] = (uint64_t)rank;
    count++;
    last = rank;
  }
  a->counts[at] = count;
  return (uint64_t)count;
}

typedef struct {
  const int32_t *counts;
  const mp_lid *first_copies;
  const mp_hit *rivals;
  mp_hit *hits;
} mp_take_closest_args;

MP_KERNEL(mp_take_closest, at) {
  for (int copy = 0; copy < a->counts[at]; copy++)
    if (mp_hit_is_closer(&a->rivals[a->first_copies[at] + copy], &a->hits[at]))
      a->hits[at] = a->rivals[a->first_copies[at] + copy];
}

typedef struct {
  const mp_hit *hits;
  const mp_lid *hit_to_vert;
  double *points;
} mp_move_to_hits_args;

MP_KERNEL(mp_move_to_hits, at) {
  if (a->hits[at].square > 0 && a->hits[at].square < (double)INFINITY)
    mp_vec_put(a->points, a->hit_to_vert[at], a->hits[at].point);
}

typedef struct {
  const mp_hit *hits;
  double *distances;
} mp_measure_hits_args;

MP_KERNEL(mp_measure_hits, at) {
  a->distances[at] = sqrt(a->hits[at].square);
}
