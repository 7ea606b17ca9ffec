// Moving each row to a new position, on any rank. All calls are collective.
#pragma once

#include "pipeline/parallel/distribution.h"
#include "pipeline/parallel/route.h"

typedef struct {
  mp_route route;         // All zeros if the rows stay on their ranks.
  mp_lid *row_to_arrival; // NULL if they keep the order in which they arrive.
  mp_lid old_rows;
  mp_distribution own; // Of the new rows.
} mp_permutation;

static inline bool mp_permutation_changes_ranks(const mp_permutation *permutation) {
  return permutation->route.sent_starts != NULL;
}

// The rows keep the order of their arrival, unless the caller then sets row_to_arrival.
mp_permutation mp_permutation_by_route(MP_TAKES mp_route route, mp_lid old_rows);

// Sorts the rows of all ranks by their distinct ids. NULL ids leave them as they are.
mp_permutation mp_permutation_by_ids(const mp_gid *ids, mp_lid rows);

void mp_permutation_free(mp_permutation *permutation);

// The first half of a move: sends the rows to their ranks.
void *mp_permutation_send(const mp_permutation *permutation, MP_TAKES void *rows, size_t row_bytes);

// The second half: puts the rows that have arrived in order.
void *mp_permutation_arrange(const mp_permutation *permutation, MP_TAKES void *arrived,
                             size_t row_bytes);

// The whole move.
void *mp_permute(const mp_permutation *permutation, MP_TAKES void *rows, size_t row_bytes);

// Fills in each old row's new global index.
void mp_permutation_find_indices(const mp_permutation *permutation, mp_gid *indices);

// Sorts one rank's distinct ids. Returns sorted_to_old, or NULL if they ascend already.
mp_lid *mp_order_ids(const mp_gid *ids, mp_lid count);
