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

// Rows with equal keys form a class, whose label is the id of its first row.
mp_equivalence mp_equivalence_of_equal(const mp_row_keys *keys);

void mp_equivalence_free(mp_equivalence *classes);

// For each label, own and ghost, its class's sum modulo 2^64; or its size if `values` is NULL.
int64_t *mp_equivalence_sum(const mp_equivalence *classes, const int64_t *values);

// The same sums, for each row.
int64_t *mp_equivalence_share_sum(const mp_equivalence *classes, const int64_t *values);
