// Splitting edges. A cell bisects its marked edges from the longest to the shortest, so two cells
// cut their shared face in the same way.
#pragma once

#include "kernels/math/vec.h"
#include "kernels/mesh/interpolate_kernels.h"
#include "kernels/topology/sides_kernels.h"

// A total order of the edges that every cell agrees on: longest first, then by the ends' ids.
typedef struct {
  double square;
  mp_gid low, high;
} mp_edge_place;

typedef struct {
  mp_side_list list;
  const mp_lid *first_sides, *side_to_edge;
  const double *points;
  const mp_gid *ids;
  // Edges that are each other's images share one place, so that their faces are cut alike. NULL if
  // there are none; otherwise -1 for any other edge.
  const mp_lid *edge_to_shared;
  const mp_edge_place *shared_places;
} mp_edges;

MP_INLINE void mp_ends_of(const mp_edges *edges, int64_t side, mp_lid ends[2]) {
  mp_edge_ends(&edges->list.cells, edges->list.side_to_cell[side], edges->list.side_to_place[side],
               ends);
}

typedef struct {
  mp_edge_place place;
  // Two edges of one cell share a place if they are each other's images, as at an axis of rotation.
  // Their midpoints' positions along a slanted line then decide, alike on translated sides.
  double along;
  mp_gid low, high;
} mp_edge_order;

MP_INLINE mp_edge_order mp_edge_order_of(const mp_edges *edges, int64_t side) {
  mp_lid ends[2];
  mp_ends_of(edges, side, ends);
  const mp_gid one = edges->ids[ends[0]], other = edges->ids[ends[1]];
  const mp_lid shared =
      edges->edge_to_shared ? edges->edge_to_shared[edges->side_to_edge[side]] : -1;
  const mp_edge_place own = {mp_vec_norm2(mp_vec_sub(mp_vec_at(edges->points, ends[0]),
                                                     mp_vec_at(edges->points, ends[1]))),
                             MP_MIN(one, other), MP_MAX(one, other)};
  const double along = shared < 0 ? 0
                                  : mp_vec_dot(mp_vec_add(mp_vec_at(edges->points, ends[0]),
                                                          mp_vec_at(edges->points, ends[1])),
                                               mp_vec_of(1, 0.7548776662, 0.5698402910));
  const mp_edge_order order = {shared < 0 ? own : edges->shared_places[shared], along, own.low,
                               own.high};
  return order;
}

MP_INLINE bool mp_edge_precedes(mp_edge_order a, mp_edge_order b) {
  if (a.place.square != b.place.square)
    return a.place.square > b.place.square;
  if (a.place.low != b.place.low || a.place.high != b.place.high)
    return a.place.low != b.place.low ? a.place.low < b.place.low : a.place.high < b.place.high;
  if (a.along != b.along)
    return a.along < b.along;
  return a.low != b.low ? a.low < b.low : a.high < b.high;
}

typedef struct {
  const double *sizes; // May be NULL.
  double max_edge;
  bool is_float32;
} mp_edge_rule;

// A limit near the coordinates' rounding error is raised above it, so that splitting always ends.
MP_INLINE bool mp_edge_is_too_long(const double *points, const mp_edge_rule *rule,
                                   const mp_lid ends[2]) {
  const mp_vec one = mp_vec_at(points, ends[0]), other = mp_vec_at(points, ends[1]);
  const double length = sqrt(mp_vec_norm2(mp_vec_sub(one, other)));
  const double wanted = rule->sizes
                            ? fmin(rule->max_edge, fmin(rule->sizes[ends[0]], rule->sizes[ends[1]]))
                            : rule->max_edge;
  if (length <= wanted)
    return false;
  const double reach = sqrt(fmax(mp_vec_norm2(one), mp_vec_norm2(other)));
  const double limit = fmax(wanted, fmax(1e-30, reach * (rule->is_float32 ? 0x1p-20 : 0x1p-48)));
  return length > limit;
}

typedef struct {
  mp_cells cells;
  const double *points;
  mp_edge_rule rule;
} mp_has_long_edge_args;

MP_REDUCER(mp_has_long_edge, MP_OP_OR, cell) {
  const int edges =
      mp_side_count(false, a->cells.types[cell], mp_ragged_length(&a->cells.layout, cell));
  for (int edge = 0; edge < edges; edge++) {
    mp_lid ends[2];
    mp_edge_ends(&a->cells, cell, edge, ends);
    if (mp_edge_is_too_long(a->points, &a->rule, ends))
      return 1;
  }
  return 0;
}

typedef struct {
  mp_edges edges;
  mp_edge_rule rule;
  int32_t *is_marked;
} mp_mark_long_edges_args;

MP_KERNEL(mp_mark_long_edges, side) {
  mp_lid ends[2];
  mp_ends_of(&a->edges, side, ends);
  if (mp_edge_is_too_long(a->edges.points, &a->rule, ends))
    mp_atomic_raise(&a->is_marked[a->edges.side_to_edge[side]]);
}

typedef struct {
  mp_edges edges;
  int32_t *is_marked;
} mp_mark_longest_edges_args;

// A step of Rivara's closure: a cell that splits any edge splits its longest too, which bounds how
// thin cells get. Marks are only added, so timing cannot change the end. Nonzero if it added one.
MP_REDUCER(mp_mark_longest_edges, MP_OP_OR, cell) {
  const mp_edges *edges = &a->edges;
  const int type = edges->list.cells.types[cell];
  if (type != MP_TRIANGLE && type != MP_TET)
    return 0;
  const mp_lid first = edges->first_sides[cell], end = first + (type == MP_TET ? 6 : 3);
  int marked = 0;
  for (mp_lid side = first; side < end; side++)
    marked += mp_atomic_load(&a->is_marked[edges->side_to_edge[side]]);
  if (marked == 0 || marked == end - first)
    return 0;
  mp_lid longest = first;
  for (mp_lid side = first + 1; side < end; side++)
    if (mp_edge_precedes(mp_edge_order_of(edges, side), mp_edge_order_of(edges, longest)))
      longest = side;
  int32_t *mark = &a->is_marked[edges->side_to_edge[longest]];
  const bool rises = !mp_atomic_load(mark);
  mp_atomic_raise(mark);
  return rises;
}

typedef struct {
  mp_edges edges;
  const mp_lid *midpoint_to_side;
  mp_edge_point *sources;
} mp_list_midpoints_args;

// The ends of each midpoint's edge, with the lower id first.
MP_KERNEL(mp_list_midpoints, midpoint) {
  mp_lid ends[2];
  mp_ends_of(&a->edges, a->midpoint_to_side[midpoint], ends);
  const int first = a->edges.ids[ends[1]] < a->edges.ids[ends[0]];
  const mp_edge_point source = {ends[first], ends[1 - first], 0.5};
  a->sources[midpoint] = source;
}

// A simplex's children. Their corners are its own, from 0, or its edges' midpoints, from 4.
typedef struct {
  int count;
  uint8_t corners[8][4];
} mp_children;

// clang-format off
MP_TABLE mp_children mp_quartered_triangle = {4, {{0, 4, 6}, {4, 1, 5}, {6, 5, 2}, {4, 5, 6}}};

// Four corner tets, and an octahedron that is cut into four round one of its three diagonals.
MP_TABLE mp_children mp_subdivided_tets[3] = {
  {8, {{0, 4, 6, 7}, {4, 1, 5, 8}, {6, 5, 2, 9}, {7, 8, 9, 3},
       {4, 9, 5, 6}, {4, 9, 6, 7}, {4, 9, 7, 8}, {4, 9, 8, 5}}},
  {8, {{0, 4, 6, 7}, {4, 1, 5, 8}, {6, 5, 2, 9}, {7, 8, 9, 3},
       {5, 7, 6, 4}, {5, 7, 9, 6}, {5, 7, 8, 9}, {5, 7, 4, 8}}},
  {8, {{0, 4, 6, 7}, {4, 1, 5, 8}, {6, 5, 2, 9}, {7, 8, 9, 3},
       {6, 8, 4, 5}, {6, 8, 5, 9}, {6, 8, 9, 7}, {6, 8, 7, 4}}},
};

// clang-format on

MP_INLINE int mp_shortest_diagonal(const double *points, const mp_lid *verts) {
  int best = 0;
  double least = (double)INFINITY;
  for (int edge = 0; edge < 3; edge++) { // From edge `edge` of face 0-1-2 to the one opposite.
    const mp_vec span =
        mp_vec_add(mp_vec_sub(mp_vec_at(points, verts[edge]), mp_vec_at(points, verts[3])),
                   mp_vec_sub(mp_vec_at(points, verts[(edge + 1) % 3]),
                              mp_vec_at(points, verts[(edge + 2) % 3])));
    if (mp_vec_norm2(span) < least) {
      least = mp_vec_norm2(span);
      best = edge;
    }
  }
  return best;
}

MP_INLINE void mp_bisect_children(mp_children *children, int corners, int edge) {
  for (int child = children->count - 1; child >= 0; child--) {
    uint8_t *kept = children->corners[child];
    int one = -1, other = -1;
    for (int at = 0; at < corners; at++) {
      one = kept[at] == mp_tet_edges[edge][0] ? at : one;
      other = kept[at] == mp_tet_edges[edge][1] ? at : other;
    }
    if (one < 0 || other < 0)
      continue;
    uint8_t *added = children->corners[children->count++];
    memcpy(added, kept, sizeof children->corners[0]);
    kept[other] = added[one] = (uint8_t)(4 + edge);
  }
}

// Bisects the marked edges. With `is_marked` NULL, subdivides regularly (red refinement).
MP_INLINE mp_children mp_split_simplex(const mp_edges *edges, const int32_t *is_marked,
                                       int64_t cell) {
  const int type = edges->list.cells.types[cell];
  if (!is_marked && type == MP_TRIANGLE)
    return mp_quartered_triangle;
  if (!is_marked && type == MP_TET)
    return mp_subdivided_tets[mp_shortest_diagonal(edges->points,
                                                   mp_cell_verts(&edges->list.cells, cell))];
  const int corners = type == MP_TET ? 4 : type == MP_TRIANGLE ? 3 : 2;
  const mp_lid first = edges->first_sides[cell];
  mp_edge_order orders[6];
  int pending = 0;
  for (int edge = 0; edge < mp_side_count(false, type, corners); edge++)
    if (!is_marked || is_marked[edges->side_to_edge[first + edge]]) {
      orders[edge] = mp_edge_order_of(edges, first + edge);
      pending |= 1 << edge;
    }
  mp_children children = {1, {{0, 1, 2, 3}}};
  while (pending) {
    int next = -1;
    for (int edge = 0; edge < 6; edge++)
      if (pending >> edge & 1 && (next < 0 || mp_edge_precedes(orders[edge], orders[next])))
        next = edge;
    mp_bisect_children(&children, corners, next);
    pending &= ~(1 << next);
  }
  return children;
}

MP_INLINE bool mp_type_splits(int type) {
  return type == MP_LINE || type == MP_TRIANGLE || type == MP_TET;
}

typedef struct {
  mp_edges edges;
  const int32_t *is_marked;
  int32_t *counts;
} mp_count_children_args;

MP_KERNEL(mp_count_children, cell) {
  a->counts[cell] = mp_type_splits(a->edges.list.cells.types[cell])
                        ? mp_split_simplex(&a->edges, a->is_marked, cell).count
                        : 1;
}

typedef struct {
  mp_edges edges;
  const int32_t *is_marked;
  const mp_lid *child_to_cell;
  int32_t *lengths;
} mp_measure_children_args;

// Each child's number of corners. A polyline stays one cell, and gains its midpoints.
MP_KERNEL(mp_measure_children, child) {
  const mp_edges *edges = &a->edges;
  const mp_lid cell = a->child_to_cell[child];
  const int corners = mp_ragged_length(&edges->list.cells.layout, cell);
  a->lengths[child] = corners;
  for (int edge = 0; edges->list.cells.types[cell] == MP_POLYLINE && edge < corners - 1; edge++)
    a->lengths[child] +=
        !a->is_marked || a->is_marked[edges->side_to_edge[edges->first_sides[cell] + edge]];
}

typedef struct {
  mp_edges edges;
  const int32_t *is_marked;
  const mp_lid *old_to_new, *edge_to_midpoint;
  const mp_lid *first_children;
  mp_ragged layout;
  mp_lid *corners;
} mp_write_children_args;

MP_KERNEL(mp_write_children, cell) {
  const mp_edges *edges = &a->edges;
  const int type = edges->list.cells.types[cell];
  const int corners = mp_ragged_length(&edges->list.cells.layout, cell);
  const mp_lid *verts = mp_cell_verts(&edges->list.cells, cell);
  mp_lid *out = a->corners + mp_ragged_start(&a->layout, a->first_children[cell]);
  if (mp_type_splits(type)) {
    const mp_lid *own_edges = edges->side_to_edge + edges->first_sides[cell];
    const mp_children children = mp_split_simplex(edges, a->is_marked, cell);
    for (int at = 0; at < children.count * corners; at++) {
      const int code = children.corners[at / corners][at % corners];
      out[at] = code < 4 ? a->old_to_new[verts[code]] : a->edge_to_midpoint[own_edges[code - 4]];
    }
    return;
  }
  for (int corner = 0; corner < corners; corner++) {
    *out++ = a->old_to_new[verts[corner]];
    if (type != MP_POLYLINE || corner == corners - 1)
      continue;
    const mp_lid edge = edges->side_to_edge[edges->first_sides[cell] + corner];
    if (!a->is_marked || a->is_marked[edge])
      *out++ = a->edge_to_midpoint[edge];
  }
}

typedef struct {
  mp_cells cells;
  const double *points, *sizes;
  double max_edge, levels;
  bool is_uniform;
} mp_estimate_children_args;

// A lower bound on the cells that refinement makes of this one, since no cell with edges of at most
// `size` is larger than a square or cube of that side. The cap keeps the sum within 64 bits.
MP_REDUCER(mp_estimate_children, MP_OP_SUM, cell) {
  const int type = a->cells.types[cell], dimension = mp_type_dimension(type);
  if (!mp_type_splits(type))
    return 1;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  double size = a->sizes ? 0 : (double)INFINITY;
  for (int corner = 0; a->sizes && corner <= dimension; corner++) {
    const double own = a->sizes[verts[corner]];
    size = own == own ? fmax(size, own) : (double)INFINITY;
  }
  size = fmin(size, a->max_edge);
  const mp_vec origin = mp_vec_at(a->points, verts[0]);
  double count = mp_vec_norm(mp_vec_sub(mp_vec_at(a->points, verts[1]), origin)) / size;
  if (dimension > 1) {
    const mp_vec normal = mp_polygon_normal(a->points, verts, 3);
    count = dimension == 2
                ? mp_vec_norm(normal) / size / size
                : fabs(mp_vec_dot(normal, mp_vec_sub(mp_vec_at(a->points, verts[3]), origin))) /
                      size / size / size;
  }
  const double most = (double)((uint64_t)1 << (int)fmin(dimension * a->levels, 32.0));
  return (uint64_t)(a->is_uniform ? most : fmax(1.0, fmin(count, most)));
}

typedef struct {
  const mp_lid *midpoints_before;
  mp_lid old_verts;
  mp_lid *edge_to_midpoint;
} mp_number_midpoints_args;

MP_KERNEL(mp_number_midpoints, edge) {
  a->edge_to_midpoint[edge] = a->old_verts + a->midpoints_before[edge];
}
