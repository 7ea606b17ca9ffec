// Joining open edges into loops, and telling which of those are holes.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/components_kernels.h"

// An open edge, in the sense in which its face runs round it. Its ends are numbered 2 * edge and
// 2 * edge + 1.
typedef struct {
  mp_vec ends[2], normal;
  mp_gid verts[2], cell; // Global indices.
  mp_gid id;
  mp_gid first;      // The global index of the first edge that it is connected to.
  int64_t tied_ends; // How many of its ends are on a seam or a periodic side.
} mp_open_edge;

typedef struct {
  mp_cells edges, cells;
  const mp_lid *edge_to_cell;
  const double *points;
  const int32_t *is_tied;
  mp_row_ids vert_indices;
  mp_gid first_cell;
  const mp_gid *ids, *firsts;
  mp_open_edge *records;
} mp_describe_open_edges_args;

MP_KERNEL(mp_describe_open_edges, edge) {
  const mp_lid *ends = mp_cell_verts(&a->edges, edge), cell = a->edge_to_cell[edge];
  const mp_open_edge record = {
      {mp_vec_at(a->points, ends[0]), mp_vec_at(a->points, ends[1])},
      mp_vec_normalize(mp_polygon_normal(a->points, mp_cell_verts(&a->cells, cell),
                                         mp_ragged_length(&a->cells.layout, cell))),
      {mp_row_id(&a->vert_indices, ends[0]), mp_row_id(&a->vert_indices, ends[1])},
      a->first_cell + cell,
      a->ids[edge],
      a->firsts[edge],
      a->is_tied[ends[0]] + a->is_tied[ends[1]]};
  a->records[edge] = record;
}

typedef enum { MP_BY_ID, MP_BY_FIRST, MP_ENDS_BY_VERT } mp_open_edge_order;

typedef struct {
  const mp_open_edge *edges;
  mp_open_edge_order order;
  uint64_t *keys;
} mp_key_open_edges_args;

MP_KERNEL(mp_key_open_edges, at) {
  a->keys[at] = (uint64_t)(a->order == MP_BY_ID      ? a->edges[at].id
                           : a->order == MP_BY_FIRST ? a->edges[at].first
                                                     : a->edges[at / 2].verts[at % 2]);
}

// Grows with the angle from one end's edge to another's, through the gap beside the first. Two that
// run the same way come after all others.
MP_INLINE double mp_gap_between(const mp_open_edge *edges, mp_lid end, mp_lid other) {
  const mp_open_edge *one = &edges[end / 2], *two = &edges[other / 2];
  const bool agree = end % 2 != other % 2;
  const mp_vec up =
      mp_vec_normalize(mp_vec_add(one->normal, mp_vec_scale(agree ? 1 : -1, two->normal)));
  const mp_vec from = mp_vec_normalize(mp_vec_sub(one->ends[!(end & 1)], one->ends[end & 1])),
               to = mp_vec_normalize(mp_vec_sub(two->ends[!(other & 1)], two->ends[other & 1]));
  const double sine = mp_vec_dot(up, mp_vec_cross(from, to)) * (end % 2 ? 1 : -1),
               cosine = mp_vec_dot(from, to);
  return (sine >= 0 ? 1 - cosine : 3 + cosine) + (agree ? 0 : 5);
}

enum { MP_NO_MATE = -1 };

typedef struct {
  const mp_open_edge *edges;
  const uint64_t *sorted_verts;
  const mp_lid *sorted_to_end;
  mp_lid ends;
  mp_lid *mates, *parents;
} mp_mate_ends_args;

// Pairs the ends at each vertex. Where holes touch, those across the narrowest gap pair first.
MP_KERNEL(mp_mate_ends, at) {
  enum { MOST_ENDS = 32 };
  if (at > 0 && a->sorted_verts[at - 1] == a->sorted_verts[at])
    return;
  int count = 1;
  while (count <= MOST_ENDS && at + count < a->ends &&
         a->sorted_verts[at + count] == a->sorted_verts[at])
    count++;
  const mp_lid *ends = a->sorted_to_end + at;
  for (int pairs = count > MOST_ENDS ? 0 : count / 2; pairs > 0; pairs--) {
    mp_lid best[2] = {MP_NO_MATE, MP_NO_MATE};
    double least = 0;
    for (int pair = 0; pair < count * count; pair++) {
      const mp_lid end = ends[pair / count], other = ends[pair % count];
      if (end >= other || a->mates[end] != MP_NO_MATE || a->mates[other] != MP_NO_MATE)
        continue;
      const double gap = mp_gap_between(a->edges, end, other);
      if (best[0] == MP_NO_MATE || gap < least) {
        best[0] = end;
        best[1] = other;
        least = gap;
      }
    }
    a->mates[best[0]] = best[1];
    a->mates[best[1]] = best[0];
    mp_unite(a->parents, best[0] / 2, best[1] / 2);
  }
}

// What becomes of a loop. A scrap is a small sheet, which gets a back.
typedef enum {
  MP_HOLE,
  MP_SCRAP,
  MP_LONG_HOLE,
  MP_OUTLINE,
  MP_SEAM,
  MP_BROKEN_RIM,
  MP_LOOP_KINDS
} mp_loop_kind;

// A corner of a hole, in the order in which the new triangles run round it.
typedef struct {
  mp_vec point, normal; // The normal is that of `cell`.
  mp_gid vert, cell;    // The cell is the face on the edge to the next corner.
} mp_rim_point;

typedef struct {
  mp_vec centre, normal;
  double spacing;      // The mean length of its edges.
  mp_lid first, count; // Of its rim points.
  mp_lid first_end;
  bool is_scrap;
  bool faces_away; // The faces round it face against its normal.
  bool is_taut;    // Its cap is a membrane, and not smoothly joined.
} mp_hole;

MP_INLINE mp_rim_point mp_rim_point_at(const mp_open_edge *edges, mp_lid end) {
  const mp_open_edge *edge = &edges[end / 2];
  const mp_rim_point point = {edge->ends[end % 2], mp_vec_scale(end % 2 ? 1 : -1, edge->normal),
                              edge->verts[end % 2], edge->cell};
  return point;
}

typedef struct {
  const mp_open_edge *edges;
  const mp_lid *mates, *parents;
  int64_t max_edges, max_scrap_edges;
  double area; // Of the mesh.
  mp_hole *holes;
  int32_t *is_filled;
  int64_t *counts;
} mp_judge_loops_args;

// The first edge of each loop walks round it, and counts it by its kind.
MP_KERNEL(mp_judge_loops, edge) {
  a->is_filled[edge] = 0;
  if (a->parents[edge] != edge || a->edges[edge].verts[0] == a->edges[edge].verts[1])
    return;
  const mp_lid start = 2 * (mp_lid)edge + 1;
  const mp_vec origin = a->edges[edge].ends[1];
  mp_vec sum = mp_vec_of(0, 0, 0), area = sum, facing = sum;
  int64_t count = 0, agreeing = 0, tied_ends = 0;
  double length = 0;
  mp_lid end = start;
  do {
    const mp_rim_point corner = mp_rim_point_at(a->edges, end);
    const mp_vec from = mp_vec_sub(corner.point, origin),
                 to = mp_vec_sub(mp_rim_point_at(a->edges, end ^ 1).point, origin);
    const double step = mp_vec_norm(mp_vec_sub(to, from));
    sum = mp_vec_add(sum, from);
    area = mp_vec_add(area, mp_vec_cross(from, to));
    facing = mp_vec_add(facing, mp_vec_scale(step, corner.normal));
    length += step;
    count++;
    agreeing += end % 2;
    tied_ends += a->edges[end / 2].tied_ends;
    end = a->mates[end ^ 1];
  } while (end != start && end != MP_NO_MATE);

  const bool reverses = 2 * agreeing < count;
  const mp_vec normal = mp_vec_normalize(area);
  const double along = mp_vec_dot(facing, normal);
  const bool bounds_a_sheet = along < -0.7 * length;
  const mp_loop_kind kind =
      end == MP_NO_MATE || count < 3                                        ? MP_BROKEN_RIM
      : tied_ends > count || !(mp_vec_norm(area) > 1e-10 * length * length) ? MP_SEAM
      : count > a->max_edges                                                ? MP_LONG_HOLE
      : bounds_a_sheet && count <= a->max_scrap_edges                       ? MP_SCRAP
      : bounds_a_sheet && (along < -0.97 * length || 1.5 * mp_vec_norm(area) > a->area) ? MP_OUTLINE
                                                                                        : MP_HOLE;
  mp_atomic_add_wide(&a->counts[kind], 1);
  const mp_hole hole = {mp_vec_add(origin, mp_vec_scale(1 / (double)count, sum)),
                        mp_vec_scale(reverses ? -1 : 1, normal),
                        length / (double)count,
                        0,
                        (mp_lid)count,
                        start - reverses,
                        kind == MP_SCRAP,
                        along < 0,
                        false};
  a->holes[edge] = hole;
  a->is_filled[edge] = kind <= MP_SCRAP;
}

typedef struct {
  const mp_hole *holes;
  const mp_open_edge *edges;
  mp_gid first_edge;
  int32_t *lengths;
  mp_lid *hole_to_edge; // An own one: the first that the hole is connected to.
} mp_measure_holes_args;

MP_KERNEL(mp_measure_holes, hole) {
  a->lengths[hole] = a->holes[hole].count;
  a->hole_to_edge[hole] = (mp_lid)(a->edges[a->holes[hole].first_end / 2].first - a->first_edge);
}

typedef struct {
  const mp_open_edge *edges;
  const mp_lid *mates, *firsts;
  mp_hole *holes;
  mp_rim_point *rim;
  mp_lid *point_to_hole;
} mp_list_rim_points_args;

MP_KERNEL(mp_list_rim_points, at) {
  mp_hole *hole = &a->holes[at];
  hole->first = a->firsts[at];
  mp_lid end = hole->first_end;
  for (mp_lid point = hole->first; point < hole->first + hole->count;
       point++, end = a->mates[end ^ 1]) {
    a->rim[point] = mp_rim_point_at(a->edges, end);
    a->point_to_hole[point] = (mp_lid)at;
  }
}

// The row of the rim point that lies `steps` after a hole's first.
MP_INLINE mp_lid mp_rim_row(const mp_hole *hole, int64_t steps) {
  return hole->first + (mp_lid)(steps % hole->count);
}
