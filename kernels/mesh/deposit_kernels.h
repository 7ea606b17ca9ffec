// Shares of rows' values, which are summed at other rows in an order that the ranks do not change.
#pragma once

#include "kernels/array/typed_values.h"
#include "kernels/backend/launch.h"

#include <math.h>

typedef struct {
  mp_gid taker; // Its global index.
  mp_gid order; // Sorts a taker's deposits. Those that tie must come from one rank, or be equal.
  double share;
  mp_lid giver; // A row of the rank that lists it.
} mp_deposit;

typedef struct {
  const mp_deposit *deposits;
  mp_gid *takers, *orders;
  double *shares;
  mp_lid *givers;
} mp_unzip_deposits_args;

MP_KERNEL(mp_unzip_deposits, at) {
  a->takers[at] = a->deposits[at].taker;
  a->orders[at] = a->deposits[at].order;
  a->shares[at] = a->deposits[at].share;
  a->givers[at] = a->deposits[at].giver;
}

typedef struct {
  const int64_t *sorted_rows;
  mp_lid count;
  const mp_lid *sorted_to_arrival;
  const double *shares;
  mp_stored_field arrived;
  int bytes;
  void *sums;
} mp_add_deposits_args;

// Adds the deposits to one component of a row. A deposit that is not finite counts as 0, and a sum
// that is not finite stays as it is.
MP_KERNEL(mp_add_deposits, at) {
  const int width = a->arrived.components;
  double sum = mp_stored_real(a->sums, at, a->bytes);
  if (!(fabs(sum) < (double)INFINITY))
    return;
  for (int64_t next = mp_upper_bound(a->sorted_rows, a->count, at / width - 1);
       next < a->count && a->sorted_rows[next] == at / width; next++) {
    const mp_lid arrival = a->sorted_to_arrival[next];
    const double value =
        mp_stored_real(a->arrived.values, (int64_t)arrival * width + at % width, a->arrived.bytes);
    sum += fabs(value) < (double)INFINITY ? a->shares[arrival] * value : 0;
  }
  mp_store_real(a->sums, at, a->bytes, sum);
}
