// A mesh's values at places that a locator has found. All calls are collective.
#pragma once

#include "pipeline/locate/locator.h"
#include "pipeline/mesh/deposit.h"

typedef struct {
  const mp_mesh *mesh;
  mp_association association;
  mp_route route;       // Of the places, to the ranks that have their cells.
  mp_stencils stencils; // On those ranks. For cells, only `nearest` is given.
} mp_samples;

mp_samples mp_samples_create(const mp_locator *locator, mp_association association,
                             MP_TAKES mp_location *places, mp_lid count);
void mp_samples_free(mp_samples *samples);

// For each place, the row of its cell or nearest vertex in an array of the mesh's own rows.
void *mp_samples_copy(const mp_samples *samples, const void *own_rows, size_t row_bytes);

// For each place, the value of one of the mesh's fields, by its rule. That must not be conserved.
void *mp_samples_take(const mp_samples *samples, int field);

// The other way: each place hands a value to its cell or to that cell's corners. `givers` lists the
// row that each place's value comes from.
mp_deposits mp_samples_plan_deposits(const mp_samples *samples, const mp_lid *givers,
                                     mp_row_ids giver_ids);
