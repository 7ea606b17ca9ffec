// Putting rows in the order of their ids, which may have gaps.
#pragma once

#include "kernels/backend/launch.h"

typedef struct {
  const mp_gid *ids;
} mp_least_id_args;

MP_REDUCER(mp_least_id, MP_OP_MIN, row) {
  return (uint64_t)a->ids[row];
}

typedef struct {
  const mp_gid *ids;
} mp_end_of_ids_args;

// One more than the highest id.
MP_REDUCER(mp_end_of_ids, MP_OP_MAX, row) {
  return (uint64_t)a->ids[row] + 1;
}

typedef struct {
  const mp_gid *ids;
} mp_has_descent_args;

// Nonzero unless the ids ascend. Launch it on all rows but the last.
MP_REDUCER(mp_has_descent, MP_OP_OR, row) {
  return a->ids[row + 1] < a->ids[row];
}

typedef struct {
  const mp_gid *ids;
  mp_gid shift;
  mp_gid *shifted;
} mp_shift_ids_args;

MP_KERNEL(mp_shift_ids, row) {
  a->shifted[row] = a->ids[row] + a->shift;
}

typedef struct {
  const mp_gid *ids;
  mp_gid least;
  mp_lid *sorted_to_old;
} mp_order_dense_ids_args;

MP_KERNEL(mp_order_dense_ids, row) {
  a->sorted_to_old[a->ids[row] - a->least] = (mp_lid)row;
}

typedef struct {
  const mp_lid *child_to_parent; // Ascending.
  mp_gid *ordinals;
} mp_count_elder_siblings_args;

// Numbers each parent's children from 0. Finds the most that any has.
MP_REDUCER(mp_count_elder_siblings, MP_OP_MAX, child) {
  const mp_lid parent = a->child_to_parent[child];
  int64_t eldest = child;
  for (int64_t step = 1; step > 0;) { // Galloping, as a polygon may have very many.
    const bool is_sibling = step <= eldest && a->child_to_parent[eldest - step] == parent;
    eldest -= is_sibling ? step : 0;
    step = is_sibling ? 2 * step : step / 2;
  }
  a->ordinals[child] = child - eldest;
  return (uint64_t)(child - eldest + 1);
}

typedef struct {
  const mp_lid *child_to_parent;
  const mp_gid *parent_ids;
  int64_t most_children;
  mp_gid *ordinals_then_ids;
} mp_derive_child_ids_args;

MP_KERNEL(mp_derive_child_ids, child) {
  a->ordinals_then_ids[child] += a->parent_ids[a->child_to_parent[child]] * a->most_children;
}

typedef struct {
  const mp_gid *ids;
  mp_gid id;
} mp_count_lower_ids_args;

MP_REDUCER(mp_count_lower_ids, MP_OP_SUM, row) {
  return a->ids[row] < a->id;
}

typedef struct {
  mp_gid first;
  mp_lid rows, samples;
  mp_lid *sample_to_row;
} mp_pick_samples_args;

// Picks one of each equal range of rows, at random: a fixed stride can follow a grid line.
MP_KERNEL(mp_pick_samples, sample) {
  const int64_t begin = a->rows * sample / a->samples;
  const int64_t length = a->rows * (sample + 1) / a->samples - begin;
  a->sample_to_row[sample] =
      (mp_lid)(begin + (int64_t)(mp_hash((uint64_t)(a->first + begin)) % (uint64_t)length));
}
