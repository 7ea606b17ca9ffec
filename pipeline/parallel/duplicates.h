// Finding equal rows across all ranks.
#pragma once

#include "kernels/array/match.h"
#include "pipeline/parallel/distribution.h"

// Collective. For each of this rank's rows, whose ids start at `first`, the lowest id on any rank
// that has an equal key.
mp_gid *mp_find_duplicates(const mp_row_keys *keys, mp_gid first);

// The same, where the caller names the rank on which each row meets the rows equal to it.
mp_gid *mp_find_duplicates_at(const mp_row_keys *keys, mp_gid first,
                              MP_TAKES uint64_t *row_to_rank);

// Collective. Among all ranks' rows.
mp_gid mp_count_distinct_values(const uint64_t *values, const mp_distribution *own);
