// Turning cells into a tree's triangles, and finding the ranks that a query must visit.
#pragma once

#include "kernels/geometry/bvh_kernels.h"
#include "kernels/mesh/cells.h"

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

// What every rank knows of another's tree: the root, then one level's boxes.
enum { MP_RANK_BOXES = 64 };

typedef struct {
  int64_t count;
  mp_box root, boxes[MP_RANK_BOXES];
} mp_rank_boxes;

// The squared distance to the rank's nearest box; infinite if that is more than `limit`.
MP_INLINE double mp_rank_boxes_gap(const mp_rank_boxes *of_rank, mp_vec query, double limit) {
  double least = (double)INFINITY;
  if (of_rank->count == 0 || mp_gap_square(query, &of_rank->root) > limit)
    return least;
  for (int box = 0; box < of_rank->count; box++) {
    const double gap = mp_gap_square(query, &of_rank->boxes[box]);
    least = gap <= limit && gap < least ? gap : least;
  }
  return least;
}

typedef struct {
  const mp_rank_boxes *rank_boxes;
  int ranks;
  const double *points;
} mp_queries;

typedef struct {
  mp_queries queries;
  uint64_t *nearest_ranks;
} mp_find_nearest_ranks_args;

MP_KERNEL(mp_find_nearest_ranks, at) {
  double least = (double)INFINITY;
  a->nearest_ranks[at] = 0;
  for (int rank = 0; rank < a->queries.ranks; rank++) {
    const double gap =
        mp_rank_boxes_gap(&a->queries.rank_boxes[rank], mp_vec_at(a->queries.points, at), least);
    if (gap < least) {
      least = gap;
      a->nearest_ranks[at] = (uint64_t)rank;
    }
  }
}

typedef struct {
  mp_queries queries;
  const mp_hit *hits;
  int own_rank;
  int32_t *counts; // Either this, or the next two.
  const mp_lid *first_copies;
  uint64_t *copy_to_rank;
} mp_find_rival_ranks_args;

// Counts or lists the other ranks that may hold a point at least as close as the query's hit.
MP_KERNEL(mp_find_rival_ranks, at) {
  int32_t count = 0;
  for (int rank = 0; rank < a->queries.ranks; rank++) {
    if (rank == a->own_rank ||
        !(mp_rank_boxes_gap(&a->queries.rank_boxes[rank], mp_vec_at(a->queries.points, at),
                            a->hits[at].square) < (double)INFINITY))
      continue;
    if (a->copy_to_rank)
      a->copy_to_rank[a->first_copies[at] + count] = (uint64_t)rank;
    count++;
  }
  if (a->counts)
    a->counts[at] = count;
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
