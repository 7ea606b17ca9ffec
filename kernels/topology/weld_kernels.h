// Finding vertices within a tolerance of each other, by spatial hashing. A vertex is the low corner
// of a box one tolerance wide, and is copied to every bin that the box touches. The boxes of two
// near vertices overlap, so they share a bin, and each bin can be searched alone.
#pragma once

#include "kernels/math/vec.h"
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

typedef struct {
  const double *points;
  mp_bins bins;
  int32_t *counts;
} mp_count_bins_args;

MP_KERNEL(mp_count_bins, vert) {
  double places[3][2];
  const int crossings = mp_bins_touched(&a->bins, a->points + 3 * vert, places);
  a->counts[vert] = 1 << ((crossings & 1) + (crossings >> 1 & 1) + (crossings >> 2));
}

typedef struct {
  const double *points;
  mp_bins bins;
  const mp_lid *first_copies;
  uint64_t *keys;
} mp_key_bins_args;

MP_KERNEL(mp_key_bins, vert) {
  double places[3][2];
  const int crossings = mp_bins_touched(&a->bins, a->points + 3 * vert, places);
  uint64_t *key = a->keys + a->first_copies[vert];
  for (int steps = 0; steps < 8; steps++) {
    if (steps & ~crossings)
      continue;
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++)
      hash = mp_hash(hash + mp_bits_of(places[axis][steps >> axis & 1]));
    *key++ = hash >> (64 - MP_BIN_KEY_BITS);
  }
}

typedef struct {
  const uint64_t *keys;
  uint64_t ranks;
  uint64_t *copy_to_rank;
} mp_distribute_bins_args;

MP_KERNEL(mp_distribute_bins, copy) {
  a->copy_to_rank[copy] = a->keys[copy] % a->ranks;
}

typedef struct {
  const uint64_t *sorted_keys;
  mp_lid limit;
} mp_find_overfull_bin_args;

// Nonzero if a bin holds more than `limit` copies. Launch it on all but the last `limit`.
MP_REDUCER(mp_find_overfull_bin, MP_OP_OR, copy) {
  return a->sorted_keys[copy] == a->sorted_keys[copy + a->limit];
}

typedef struct {
  const uint64_t *sorted_keys;
  const double *points;
  double tolerance;
  mp_lid *parents;
} mp_unite_near_args;

// Unites each copy with the earlier ones in its bin that are within the tolerance.
MP_KERNEL(mp_unite_near, copy) {
  const mp_vec point = mp_vec_at(a->points, copy);
  for (int64_t other = copy - 1; other >= 0 && a->sorted_keys[other] == a->sorted_keys[copy];
       other--)
    if (mp_vec_norm(mp_vec_sub(mp_vec_at(a->points, other), point)) <= a->tolerance)
      mp_unite(a->parents, (mp_lid)copy, (mp_lid)other);
}
