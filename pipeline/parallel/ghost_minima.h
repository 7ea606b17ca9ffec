// Giving a row and its ghosts the least of their values. The owners combine those on the host, so
// that a GPU is waited for once and not twice: where ranks share one, each wait costs a turn on it.
#pragma once

#include "pipeline/parallel/ghost_layers.h"

// The own rows that are ghosts elsewhere, once for each rank that asks, layer after layer.
typedef struct {
  const mp_ghost_layers *map;
  mp_lid layer_starts[MP_MAX_GHOST_LAYERS + 1];
  mp_lid *rows;
  mp_lid *request_to_first; // The first request for the same row.
} mp_ghost_minima;

// For the first `depth` layers. It borrows the map.
mp_ghost_minima mp_ghost_minima_create(const mp_ghost_layers *map, int depth);
void mp_ghost_minima_free(mp_ghost_minima *plan);

typedef struct {
  int64_t *values;   // Of the own rows, then of the ghosts.
  int written, read; // How many layers add to the least, and how many get it.
} mp_pooled_array;

// Collective.
void mp_ghost_minima_share(const mp_ghost_minima *plan, MP_HOST const mp_pooled_array *arrays,
                           int count);
