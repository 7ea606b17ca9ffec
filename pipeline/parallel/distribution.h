// A range of ids cut into one block for each rank, in order. Any rank can tell who holds an id.
#pragma once

#include "kernels/base/base.h"

typedef struct {
  MP_HOST mp_gid *starts; // ranks + 1 of them
  mp_gid total, first;
  mp_lid count; // This rank holds [first, first + count).
} mp_distribution;

mp_distribution mp_distribution_even(mp_gid total);

// Collective.
mp_distribution mp_distribution_from_count(mp_lid count);

// The rank that holds each id.
uint64_t *mp_distribution_find_owners(const mp_distribution *distribution, const mp_gid *ids,
                                      mp_lid count);

void mp_distribution_free(mp_distribution *distribution);
