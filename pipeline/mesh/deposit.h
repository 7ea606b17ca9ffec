// Handing shares of rows' values to rows on any rank, so that a sum is kept. All calls are
// collective.
#pragma once

#include "kernels/mesh/deposit_kernels.h"
#include "pipeline/parallel/scatter.h"

typedef struct {
  mp_scatter scatter;
  mp_lid takers;
  mp_lid *givers;
  double *shares; // As they arrive.
  mp_lid *sorted_to_arrival;
  uint64_t *sorted_rows;
} mp_deposits;

mp_deposits mp_deposits_create(const mp_distribution *takers, MP_TAKES mp_deposit *list,
                               mp_lid count);
void mp_deposits_free(mp_deposits *deposits);

// Adds the shares of a real field to the takers' `sums`, which are reals of so many bytes.
void mp_deposits_add(const mp_deposits *deposits, mp_stored_field given, void *sums, int bytes);
