// Unit normals are summed in fixed point, so the order of a vertex's cells does not matter.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"

typedef struct {
  mp_cells cells;
  const double *points;
  int64_t *sums;
} mp_sum_normals_args;

MP_KERNEL(mp_sum_normals, cell) {
  if (!mp_type_is_polygon(a->cells.types[cell]))
    return;
  const mp_lid *verts = mp_cell_verts(&a->cells, cell);
  const int corners = mp_ragged_length(&a->cells.layout, cell);
  const mp_vec normal =
      mp_vec_scale(0x1p40, mp_vec_normalize(mp_polygon_normal(a->points, verts, corners)));
  for (int corner = 0; corner < corners; corner++) {
    int64_t *sum = a->sums + 3 * (int64_t)verts[corner];
    mp_atomic_add_wide(sum, (int64_t)normal.x);
    mp_atomic_add_wide(sum + 1, (int64_t)normal.y);
    mp_atomic_add_wide(sum + 2, (int64_t)normal.z);
  }
}

typedef struct {
  const int64_t *sums;
  int bytes;
  void *normals;
} mp_finish_normals_args;

// Normalizes the sums. Counts the vertices that have no normal.
MP_REDUCER(mp_finish_normals, MP_OP_SUM, vert) {
  const int64_t *sum = a->sums + 3 * vert;
  const mp_vec normal = mp_vec_normalize(mp_vec_of((double)sum[0], (double)sum[1], (double)sum[2]));
  mp_store_real(a->normals, 3 * vert, a->bytes, normal.x);
  mp_store_real(a->normals, 3 * vert + 1, a->bytes, normal.y);
  mp_store_real(a->normals, 3 * vert + 2, a->bytes, normal.z);
  return mp_vec_norm2(normal) == 0;
}

typedef struct {
  mp_cells cells;
  const double *points;
  int64_t *sums;
} mp_list_cell_normals_args;

// In the form of the vertices' sums.
MP_KERNEL(mp_list_cell_normals, cell) {
  mp_vec normal = mp_vec_of(0, 0, 0);
  if (mp_type_is_polygon(a->cells.types[cell]))
    normal = mp_vec_normalize(mp_polygon_normal(a->points, mp_cell_verts(&a->cells, cell),
                                                mp_ragged_length(&a->cells.layout, cell)));
  for (int axis = 0; axis < 3; axis++)
    a->sums[3 * cell + axis] = (int64_t)(0x1p60 * mp_vec_along(normal, axis));
}

typedef struct {
  const int64_t *sums;
  int bytes;
  const void *old;
} mp_compare_normals_args;

// Counts the old normals that agree with the new ones, plus 2^32 for each that opposes them.
MP_REDUCER(mp_compare_normals, MP_OP_SUM, row) {
  double along = 0;
  for (int64_t at = 3 * row; at < 3 * row + 3; at++)
    along += (double)a->sums[at] * mp_stored_real(a->old, at, a->bytes);
  return along < 0 ? (uint64_t)1 << 32 : along > 0;
}

typedef struct {
  const int64_t *sums;
  double sign;
  int bytes;
  void *normals;
} mp_replace_normals_args;

// A row with no face keeps what it has.
MP_KERNEL(mp_replace_normals, row) {
  const int64_t *sum = a->sums + 3 * row;
  const mp_vec normal = mp_vec_normalize(mp_vec_of((double)sum[0], (double)sum[1], (double)sum[2]));
  for (int axis = 0; axis < 3 && mp_vec_norm2(normal) > 0; axis++)
    mp_store_real(a->normals, 3 * row + axis, a->bytes, a->sign * mp_vec_along(normal, axis));
}
