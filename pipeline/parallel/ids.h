// Ids that order the rows of all ranks, but may have gaps. An edit derives new ones without sending
// anything; only closing the gaps sends a number for each row. All calls are collective.
#pragma once

#include "pipeline/parallel/distribution.h"

// One more than the highest id. NULL ids are the rows' global indices.
mp_gid mp_ids_limit(const mp_gid *ids, const mp_distribution *own);

// Numbers the rows from 0, in the same order. Returns whether any id has changed.
bool mp_ids_close_gaps(mp_gid *ids, const mp_distribution *own);

// What mp_ids_close_gaps would make of one id, which all ranks give alike.
mp_gid mp_ids_count_below(const mp_gid *ids, const mp_distribution *own, mp_gid id);

// Ids for new rows, in the order of their parents' and then of `child_to_parent`, which ascends.
// They are below 2^48. To keep them so, this may close the gaps in the parents' ids.
mp_gid *mp_ids_of_children(mp_gid *parent_ids, const mp_distribution *parents,
                           const mp_lid *child_to_parent, mp_lid children);
