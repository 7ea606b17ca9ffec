// Finding vertices within a tolerance of each other, by spatial hashing. A vertex is the low corner
// of a box one tolerance wide, and is copied to every bin that the box touches. The boxes of two
// near vertices overlap, so they share a bin, and each bin can be searched alone.
#pragma once

#include "kernels/math/vec.h"
#include "kernels/mesh/cells.h"
#include "kernels/mesh/components_kernels.h"

enum { MP_BIN_KEY_BITS = 44 }; // Bins that share a key cost a few needless tests, and no more.

typedef struct {
  double reach, per_length;
} mp_bins;

// Along each axis, the bins that a box begins and ends in. They stay doubles, as they may not
// fit an integer. Returns a bit for each axis along which they differ.
MP_INLINE int mp_bins_touched(const mp_bins *bins, const double *point, double places[3][2]) {
  const double off_grid = 0.381966; // Keeps bin walls off the round coordinates that meshes favour.
  int crossings = 0;
  for (int axis = 0; axis < 3; axis++) {
    places[axis][0] = floor(point[axis] * bins->per_length + off_grid);
    places[axis][1] = floor((point[axis] + bins->reach) * bins->per_length + off_grid);
    crossings |= (places[axis][1] > places[axis][0]) << axis;
  }
  return crossings;
}

MP_INLINE int mp_bins_count(const mp_bins *bins, const double *point) {
  double places[3][2];
  const int crossings = mp_bins_touched(bins, point, places);
  return 1 << ((crossings & 1) + (crossings >> 1 & 1) + (crossings >> 2));
}

typedef struct {
  const double *points;
  mp_bins bins;
  int32_t *counts;
} mp_count_bins_args;

MP_KERNEL(mp_count_bins, vert) {
  a->counts[vert] = mp_bins_count(&a->bins, a->points + 3 * vert);
}

typedef struct {
  const double *points;
  mp_bins bins;
  double per_block; // One over the bins along a block's side, which is a power of two.
  const mp_lid *first_copies;
  uint64_t *keys;
} mp_key_bins_args;

// Keys each copy by the block of bins that its bin is in.
MP_KERNEL(mp_key_bins, vert) {
  double places[3][2];
  const int crossings = mp_bins_touched(&a->bins, a->points + 3 * vert, places);
  uint64_t *key = a->keys + a->first_copies[vert];
  for (int steps = 0; steps < 8; steps++) {
    if (steps & ~crossings)
      continue;
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++)
      hash = mp_hash(hash + mp_bits_of(floor(places[axis][steps >> axis & 1] * a->per_block)));
    *key++ = hash >> (64 - MP_BIN_KEY_BITS);
  }
}

typedef struct {
  const uint64_t *keys;
  const int32_t *is_contested;
  uint64_t own_rank, ranks;
  uint64_t *copy_to_rank;
} mp_distribute_bins_args;

MP_KERNEL(mp_distribute_bins, copy) {
  a->copy_to_rank[copy] = a->is_contested[copy] ? a->keys[copy] % a->ranks : a->own_rank;
}

typedef struct {
  mp_cells cells;
  const mp_lid *sample_to_cell;
  mp_lid owned;
  const double *points;
  uint64_t *exponents;
} mp_gauge_edges_args;

// The biased exponent of each sampled cell's first edge, or 0 if that has no length on this rank.
MP_KERNEL(mp_gauge_edges, sample) {
  const mp_lid cell = a->sample_to_cell[sample], *verts = mp_cell_verts(&a->cells, cell);
  const mp_lid other = verts[mp_ragged_length(&a->cells.layout, cell) > 1];
  const double length =
      verts[0] < a->owned && other < a->owned
          ? mp_vec_norm(mp_vec_sub(mp_vec_at(a->points, verts[0]), mp_vec_at(a->points, other)))
          : 0;
  a->exponents[sample] = mp_bits_of(length) >> 52 & 0x7ff;
}

typedef struct {
  const uint64_t *keys;
  const int32_t *is_crowded;
  double grain; // A power of two.
  double *points, *words;
} mp_snap_crowded_args;

// Moves the copies in crowded bins onto a fine grid. Each copy's four words are its bin and point.
MP_KERNEL(mp_snap_crowded, copy) {
  a->words[4 * copy + 3] = (double)a->keys[copy];
  for (int axis = 0; axis < 3; axis++) {
    double *value = &a->points[3 * copy + axis];
    if (a->is_crowded[copy] && fabs(*value) < 0x1p52 * a->grain)
      *value = floor(*value / a->grain) * a->grain;
    a->words[4 * copy + axis] = *value;
  }
}

typedef struct {
  const uint64_t *sorted_keys;
  const double *points;
  double tolerance;
  const mp_lid *copy_to_node; // NULL if they are the same.
  mp_lid *parents;
} mp_unite_near_args;

// Unites each copy with the earlier ones in its bin that are within the tolerance.
MP_KERNEL(mp_unite_near, copy) {
  const mp_vec point = mp_vec_at(a->points, copy);
  for (int64_t other = copy - 1; other >= 0 && a->sorted_keys[other] == a->sorted_keys[copy];
       other--)
    if (mp_vec_norm(mp_vec_sub(mp_vec_at(a->points, other), point)) <= a->tolerance)
      mp_unite(a->parents, a->copy_to_node ? a->copy_to_node[copy] : (mp_lid)copy,
               a->copy_to_node ? a->copy_to_node[other] : (mp_lid)other);
}

typedef struct {
  const mp_lid *row_to_first;
  int32_t *flags;
} mp_keep_first_flags_args;

MP_KERNEL(mp_keep_first_flags, row) {
  a->flags[row] = a->flags[row] && a->row_to_first[row] == row;
}
