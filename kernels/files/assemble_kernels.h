// Joining a file's partitions and grids into one mesh.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

typedef struct {
  mp_cells cells;
} mp_unfold_voxels_args;

// Turns pixels and voxels, whose corners go row by row, into quads and hexes.
MP_KERNEL(mp_unfold_voxels, cell) {
  uint8_t *type = &a->cells.types[cell];
  if (*type != MP_PIXEL && *type != MP_VOXEL)
    return;
  mp_lid *verts = a->cells.corner_to_vert + mp_ragged_start(&a->cells.layout, cell);
  for (int corner = 2; corner < mp_shape_of(*type).corners; corner += 4)
    MP_SWAP(verts[corner], verts[corner + 1]);
  *type = mp_shape_of(*type).linear;
}

typedef struct {
  uint8_t *flags;
  int32_t *is_own;
} mp_take_copy_flags_args;

// Moves MP_IS_COPY out of VTK's ghost flags, into `is_own`. Finds the flags that remain.
MP_REDUCER(mp_take_copy_flags, MP_OP_OR, row) {
  a->is_own[row] = !(a->flags[row] & MP_IS_COPY);
  return a->flags[row] &= (uint8_t)~MP_IS_COPY;
}

typedef struct {
  const int32_t *is_own; // May be NULL.
  const int32_t *was_used;
  int32_t *used_then_idle;
} mp_flag_idle_points_args;

// A point is idle if no cell uses it now, and it is a ghost or only ghost cells used it.
MP_KERNEL(mp_flag_idle_points, vert) {
  a->used_then_idle[vert] =
      !a->used_then_idle[vert] && (a->was_used[vert] || (a->is_own && !a->is_own[vert]));
}

// A point's key: three words of position or global id, its number among the coincident points of
// its partition, that partition, and its block. The last two words also hold a hash of its values.
enum { MP_KEY_COPY = 3, MP_KEY_PARTITION, MP_KEY_BLOCK, MP_KEY_VALUES, MP_POINT_KEY_WORDS };

typedef struct {
  const double *points;
  const int32_t *blocks, *partitions;
  const uint8_t *ids; // NULL if there are none; all bits set where one is missing.
  int id_bytes;
  const uint64_t *hashes; // May be NULL.
  mp_gid first;
  double *keys;
} mp_key_copies_args;

MP_KERNEL(mp_key_copies, vert) {
  double *key = a->keys + MP_POINT_KEY_WORDS * vert;
  uint64_t id = 0;
  bool has_id = false;
  for (int byte = 0; a->ids && byte < a->id_bytes; byte++) {
    id = id << 8 | a->ids[vert * a->id_bytes + byte];
    has_id |= (id & 0xff) != 0xff;
  }
  for (int axis = 0; axis < 3; axis++)
    key[axis] = !has_id ? a->points[3 * vert + axis] : (double)(id >> 22 * axis & 0x3fffff);
  const uint64_t hash = a->hashes ? a->hashes[vert] : 0; // A double holds 53 bits of integer.
  key[MP_KEY_BLOCK] = (double)((uint64_t)a->blocks[vert] << 12 | hash >> 52);
  key[MP_KEY_VALUES] = (double)(hash & (((uint64_t)1 << 52) - 1));
  key[MP_KEY_PARTITION] = a->partitions[vert];
  // mp_count_copies skips negative numbers: -1 merges by id, and lower ones are unique.
  key[MP_KEY_COPY] = a->partitions[vert] < 0 ? (double)(-2 - a->first - vert) : has_id ? -1 : 0;
}

typedef struct {
  const mp_gid *lowest_ids;
  mp_gid first;
  bool gives_up; // Makes their keys unique instead.
  double *keys;
} mp_count_copies_args;

// Raises the copy number of each point that is not the first with its key. Counts those points.
MP_REDUCER(mp_count_copies, MP_OP_SUM, vert) {
  double *copy = &a->keys[MP_POINT_KEY_WORDS * vert + MP_KEY_COPY];
  if (*copy < 0 || a->lowest_ids[vert] == a->first + vert)
    return 0;
  *copy = a->gives_up ? (double)(-2 - a->first - vert) : *copy + 1;
  return 1;
}

typedef struct {
  double *keys;
} mp_forget_partitions_args;

MP_KERNEL(mp_forget_partitions, vert) {
  a->keys[MP_POINT_KEY_WORDS * vert + MP_KEY_PARTITION] = 0;
}

typedef struct {
  const int32_t *own_grids, *first_copy_grids;
  const mp_gid *lowest_ids;
  mp_gid first;
  mp_gid *targets;
  int32_t *stays;
} mp_choose_cell_targets_args;

// Merges each cell into its first copy, unless that is in the same grid: such duplicates stay.
MP_KERNEL(mp_choose_cell_targets, cell) {
  a->stays[cell] = a->own_grids[cell] == a->first_copy_grids[cell];
  a->targets[cell] = a->stays[cell] ? a->first + cell : a->lowest_ids[cell];
}

typedef struct {
  const mp_gid *ids;
  mp_gid total;
} mp_count_strays_args;

MP_REDUCER(mp_count_strays, MP_OP_SUM, row) {
  return a->ids[row] < 0 || a->ids[row] >= a->total;
}
