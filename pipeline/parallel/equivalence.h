// Equivalence classes of rows that may lie on any ranks. All calls are collective.
#pragma once

#include "kernels/array/match.h"
#include "pipeline/parallel/index_map.h"

typedef struct {
  mp_index_map labels; // A rank owns a range of all possible labels, and has ghosts of those used.
  mp_lid rows;
  mp_lid *row_to_label;
} mp_equivalence;

// Rows with equal labels form a class. This rank owns `own_labels` of the possible labels.
mp_equivalence mp_equivalence_create(mp_lid own_labels, const mp_gid *labels, mp_lid rows);

// A rank's rows with equal keys form a class, whose label is its first row.
mp_equivalence mp_equivalence_of_equal(const mp_row_keys *keys);

// Joins such classes across ranks. `key_to_row` lists the first row of each class that may have
// members on other ranks. Their `keys` must mean the same on all ranks, and `key_to_rank` must send
// equal keys to one rank.
void mp_equivalence_join_ranks(mp_equivalence *classes, const mp_lid *key_to_row,
                               const mp_row_keys *keys, MP_TAKES uint64_t *key_to_rank);

void mp_equivalence_free(mp_equivalence *classes);

// For each label, own and ghost, its class's sum modulo 2^64; or its size if `values` is NULL.
int64_t *mp_equivalence_sum(const mp_equivalence *classes, const int64_t *values);

// The same sums, for each row.
int64_t *mp_equivalence_share_sum(const mp_equivalence *classes, const int64_t *values);

// For each label, own and ghost, its class's least value; or MP_HIGHEST if it has no rows.
int64_t *mp_equivalence_least(const mp_equivalence *classes, const int64_t *values);

// For each row, the global index of the row with the least id in its class. This rank's rows have
// the indices from `first` on.
mp_gid *mp_equivalence_find_firsts(const mp_equivalence *classes, const mp_gid *ids, mp_gid first);

// For each label, own and ghost, its class's sum in fixed point. Values that are not finite count
// as 0.
double *mp_equivalence_sum_reals(const mp_equivalence *classes, const double *values);

// For each row, how many on all ranks have its key. All rows travel, so this is for few.
int64_t *mp_count_equal_rows(const mp_row_keys *keys);
