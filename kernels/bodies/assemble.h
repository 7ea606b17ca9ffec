// Making one mesh of a file's pieces.
#pragma once

#include "kernels/cells.h"
#include "kernels/launch.h"
#include "kernels/stored.h"

typedef struct {
  mp_cells cells;
} mp_unfold_voxels_args;

// Pixels and voxels list their corners row by row, and quads and hexes in rings.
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

// Clears that flag. Finds the flags that are left.
MP_REDUCER(mp_take_copy_flags, MP_ANY_BITS, row) {
  a->is_own[row] = !(a->flags[row] & MP_IS_COPY);
  return a->flags[row] &= (uint8_t)~MP_IS_COPY;
}

// A point's key is its position or its global id, its block, which of its partition's copies of
// that position it is, and its partition.
enum { MP_KEY_BLOCK = 3, MP_KEY_COPY, MP_KEY_PARTITION, MP_POINT_KEY_WORDS };

typedef struct {
  const double *points;
  const int32_t *blocks, *partitions;
  const uint8_t *ids; // NULL if there are none; all bits set where one is missing.
  int id_bytes;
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
  key[MP_KEY_BLOCK] = a->blocks[vert];
  key[MP_KEY_PARTITION] = a->partitions[vert];
  // Negative copies are never counted: -1 merges by id, and the rest are unique.
  key[MP_KEY_COPY] = a->partitions[vert] < 0 ? (double)(-2 - a->first - vert) : has_id ? -1 : 0;
}

typedef struct {
  const mp_gid *lowest_ids;
  mp_gid first;
  bool gives_up;
  double *keys;
} mp_count_copies_args;

// Each round, a point that is not the first with its key becomes the next copy. Counts those.
MP_REDUCER(mp_count_copies, MP_SUM, vert) {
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

// Copies within one grid are the user's own, and stay.
MP_KERNEL(mp_choose_cell_targets, cell) {
  a->stays[cell] = a->own_grids[cell] == a->first_copy_grids[cell];
  a->targets[cell] = a->stays[cell] ? a->first + cell : a->lowest_ids[cell];
}

typedef struct {
  const uint8_t *arrived;
  size_t row_bytes;
  const mp_lid *arrival_to_cell;
  mp_lid *cell_to_arrival;
} mp_offer_values_args;

// A cell takes the first value that is not the fill. Failing that it takes the first fill, which
// is told apart by the top bit: the slots start at INT32_MAX, and real values count as negative.
MP_KERNEL(mp_offer_values, arrival) {
  const bool is_fill = mp_row_is_fill(a->arrived, arrival, a->row_bytes);
  mp_atomic_min(&a->cell_to_arrival[a->arrival_to_cell[arrival]],
                (mp_lid)arrival + (is_fill ? 0 : INT32_MIN));
}

typedef struct {
  mp_lid *cell_to_arrival;
  bool starts;
} mp_reset_offers_args;

// A cell that nothing reached is about to go, and may take any row.
MP_KERNEL(mp_reset_offers, cell) {
  mp_lid *slot = &a->cell_to_arrival[cell];
  *slot = a->starts ? INT32_MAX : *slot == INT32_MAX ? 0 : *slot & INT32_MAX;
}

typedef struct {
  const mp_gid *ids;
  mp_gid total;
} mp_count_strays_args;

MP_REDUCER(mp_count_strays, MP_SUM, row) {
  return a->ids[row] < 0 || a->ids[row] >= a->total;
}
