// What can be wrong with a mesh's cells.
#pragma once

#include "kernels/geometry/box_tree_kernels.h"
#include "kernels/geometry/guard_kernels.h"
#include "kernels/topology/sides_kernels.h"

// The bits of the field `defects`.
enum {
  MP_HAS_OPEN_EDGE = 1,
  MP_HAS_NON_MANIFOLD_EDGE = 2,
  MP_CROSSES = 4,
  MP_IS_INVERTED = 8,
  MP_HAS_HANGING_NODE = 16
};

typedef struct {
  const uint8_t *senses;
  int64_t *uses;
} mp_weigh_edge_uses_args;

// A use counts in the low half, and with sense 1 in the high half too.
MP_KERNEL(mp_weigh_edge_uses, side) {
  a->uses[side] = (int64_t)a->senses[side] << 32 | 1;
}

enum { MP_OPEN_EDGES, MP_NON_MANIFOLD_EDGES, MP_INCONSISTENT_EDGES, MP_EDGE_FAULTS };

typedef struct {
  mp_side_list list;
  const mp_lid *side_to_first;
  const int64_t *uses;        // Of each edge, at its first copy.
  const mp_lid *face_to_cell; // NULL if the faces are the cells.
  uint64_t *defects;
  int64_t *counts;
} mp_judge_edges_args;

MP_KERNEL(mp_judge_edges, side) {
  const int64_t uses = a->uses[a->side_to_first[side]], faces = uses & UINT32_MAX;
  if (uses == ((int64_t)1 << 32 | 2))
    return;
  mp_lid ends[2];
  mp_edge_ends(&a->list.cells, a->list.side_to_cell[side], a->list.side_to_place[side], ends);
  if (ends[0] == ends[1])
    return;
  const mp_lid face = a->list.side_to_cell[side];
  if (faces != 2)
    mp_atomic_or(&a->defects[a->face_to_cell ? a->face_to_cell[face] : face],
                 faces == 1 ? MP_HAS_OPEN_EDGE : MP_HAS_NON_MANIFOLD_EDGE);
  if (a->side_to_first[side] == side)
    mp_atomic_add_wide(&a->counts[faces == 1   ? MP_OPEN_EDGES
                                  : faces == 2 ? MP_INCONSISTENT_EDGES
                                               : MP_NON_MANIFOLD_EDGES],
                       1);
}

typedef struct {
  const int32_t *flags;
  const mp_lid *row_to_cell; // NULL if the rows are the cells.
  uint64_t defect;
  uint64_t *defects;
} mp_note_defect_args;

MP_KERNEL(mp_note_defect, row) {
  if (a->flags[row])
    mp_atomic_or(&a->defects[a->row_to_cell ? a->row_to_cell[row] : row], a->defect);
}

typedef struct {
  mp_quality_context context;
  const double *points;
  const int32_t *is_reversed; // May be NULL.
  int32_t *flags;
} mp_flag_inverted_args;

MP_KERNEL(mp_flag_inverted, cell) {
  a->flags[cell] =
      mp_cell_is_inverted(&a->context, cell, a->points) || (a->is_reversed && a->is_reversed[cell]);
}

typedef struct {
  mp_box_tree tree;
  const mp_triangle *sides;
  const double *points;
  double tolerance;
  int64_t *hangs;
} mp_find_hanging_args;

// A point hangs if it lies on one of the sides, and is not at a corner of that.
MP_KERNEL(mp_find_hanging, at) {
  const mp_vec point = mp_vec_at(a->points, at);
  const mp_box itself = {point, point}, near = mp_box_around(&itself, a->tolerance);
  bool hangs = false;
  mp_box_walk walk = mp_walk_from_root(&a->tree, &near);
  for (mp_lid side; !hangs && mp_walk_to_next(&a->tree, &walk, &side);) {
    const mp_triangle *triangle = &a->sides[side];
    const double to_corner = fmin(mp_vec_norm2(mp_vec_sub(triangle->a, point)),
                                  fmin(mp_vec_norm2(mp_vec_sub(triangle->b, point)),
                                       mp_vec_norm2(mp_vec_sub(triangle->c, point))));
    const double limit = fmin(a->tolerance * a->tolerance / 2, 1e-6 * to_corner);
    mp_hit hit = {point, limit};
    mp_search_triangle(&hit, point, triangle);
    hangs |= hit.square < limit;
  }
  a->hangs[at] = hangs;
}

typedef struct {
  mp_cells cells;
  const int32_t *vert_flags;
  int32_t *flags;
} mp_flag_cells_of_verts_args;

MP_KERNEL(mp_flag_cells_of_verts, cell) {
  int32_t flag = 0;
  for (int corner = 0; corner < mp_ragged_length(&a->cells.layout, cell); corner++)
    flag |= a->vert_flags[mp_cell_verts(&a->cells, cell)[corner]];
  a->flags[cell] = flag != 0;
}

typedef struct {
  mp_cells cells;
  const double *points;
  mp_vec apex;
  double *areas, *cones;
} mp_measure_cones_args;

// Each polygon's area, and the volume of its cone from the apex. It counts as a fan round its
// centre, as a solid's face does.
MP_KERNEL(mp_measure_cones, cell) {
  a->areas[cell] = a->cones[cell] = 0;
  if (!mp_type_is_polygon(a->cells.types[cell]))
    return;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  const mp_vec normal = mp_polygon_normal(a->points, verts, corners);
  mp_vec sum = mp_vec_of(0, 0, 0);
  for (int corner = 0; corner < corners; corner++)
    sum = mp_vec_add(sum, mp_vec_sub(mp_vec_at(a->points, verts[corner]), a->apex));
  a->areas[cell] = mp_vec_norm(normal) / 2;
  a->cones[cell] = mp_vec_dot(normal, sum) / (6 * corners);
}

typedef struct {
  const uint64_t *wide;
  uint8_t *narrow;
} mp_narrow_defects_args;

MP_KERNEL(mp_narrow_defects, cell) {
  a->narrow[cell] = (uint8_t)a->wide[cell];
}
