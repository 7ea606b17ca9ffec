// Where holes touch, many writers give each side a vertex of its own, at one position.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

typedef struct {
  mp_cells edges;
  const double *points;
  double *keys;
} mp_key_edges_by_place_args;

// Both ends, the lower first.
MP_KERNEL(mp_key_edges_by_place, edge) {
  const mp_lid *ends = mp_cell_verts(&a->edges, edge);
  const mp_vec from = mp_vec_at(a->points, ends[0]), to = mp_vec_at(a->points, ends[1]);
  const bool ascends = from.x != to.x   ? from.x < to.x
                       : from.y != to.y ? from.y < to.y
                                        : from.z < to.z;
  mp_vec_put(a->keys, 2 * edge, ascends ? from : to);
  mp_vec_put(a->keys, 2 * edge + 1, ascends ? to : from);
}

enum { MP_ON_A_RIM = 1, MP_ON_A_SEAM = 2 };

typedef struct {
  mp_cells edges;
  const int64_t *copies;
  uint64_t *marks;
} mp_mark_open_ends_args;

MP_KERNEL(mp_mark_open_ends, edge) {
  for (int end = 0; end < 2; end++)
    mp_atomic_or(&a->marks[mp_cell_verts(&a->edges, edge)[end]],
                 a->copies[edge] > 1 ? MP_ON_A_SEAM : MP_ON_A_RIM);
}

typedef struct {
  const uint64_t *marks;
  int32_t *flags;
} mp_flag_plain_rims_args;

MP_KERNEL(mp_flag_plain_rims, vert) {
  a->flags[vert] = a->marks[vert] == MP_ON_A_RIM;
}
