// Sending rows to the places that their ids name, on any rank. All calls are collective.
#pragma once

#include "pipeline/parallel/distribution.h"
#include "pipeline/parallel/route.h"

typedef struct {
  mp_route route;
  mp_lid *arrival_to_row;
} mp_scatter;

mp_scatter mp_scatter_create(const mp_distribution *own, const mp_gid *ids, mp_lid count);
void mp_scatter_free(mp_scatter *scatter);

// Writes each row into `own_rows` on the rank that owns its id. No id may occur twice.
void mp_scatter_rows(const mp_scatter *scatter, const void *rows, size_t row_bytes, void *own_rows);
