// Rows that belong together, on whichever ranks they are. All calls are collective.
#pragma once

#include "kernels/array/match.h"
#include "pipeline/parallel/index_map.h"

typedef struct {
  mp_index_map
      labels; // A rank owns a block of all possible labels, and has ghosts of those it uses.
  mp_lid rows;
  mp_lid *row_to_label;
} mp_equivalence;

mp_equivalence mp_equivalence_create(mp_lid own_labels, const mp_gid *labels, mp_lid rows);

// Rows with equal keys. A group's label is its first row.
mp_equivalence mp_equivalence_of_equal(const mp_row_keys *keys);

void mp_equivalence_free(mp_equivalence *groups);

// The sum of each group's values, modulo 2^64; with none, its number of rows. The first gives it
// for each label, own and ghost, and the second for each row.
int64_t *mp_equivalence_sum(const mp_equivalence *groups, const int64_t *values);
int64_t *mp_equivalence_share_sum(const mp_equivalence *groups, const int64_t *values);
