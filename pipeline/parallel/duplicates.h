// Finding equal rows across all ranks. All calls are collective.
#pragma once

#include "kernels/array/match.h"
#include "pipeline/parallel/distribution.h"

// For each of this rank's rows, whose global indices start at `first`, the index of the first row
// on any rank that has an equal key. All rows travel, so this is for few, or for a mesh being read.
mp_gid *mp_find_duplicates(const mp_row_keys *keys, mp_gid first);

// The same for rows with any ascending indices. `row_to_rank` must send equal keys to one rank.
mp_gid *mp_find_duplicates_at(const mp_row_keys *keys, MP_TAKES mp_gid *indices,
                              MP_TAKES uint64_t *row_to_rank);

// The number of distinct values among all ranks' rows.
mp_gid mp_count_distinct_values(const uint64_t *values, const mp_distribution *own);

// For each row, whether another rank has its value too. Only the distinct values travel.
int32_t *mp_flag_values_on_several_ranks(const uint64_t *values, mp_lid count);
