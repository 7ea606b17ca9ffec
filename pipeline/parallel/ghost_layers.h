// An index map whose ghosts come in layers, one after another, so that each array travels only as
// deep as it is read. Calls that take or fill arrays are collective.
#pragma once

#include "kernels/mesh/ghosts_kernels.h"
#include "pipeline/parallel/index_map.h"

typedef struct {
  mp_distribution own;
  int depth;
  mp_index_map layers[MP_MAX_GHOST_LAYERS]; // They borrow `own`.
  mp_gid *ghost_ids;                        // Of all the layers.
} mp_ghost_layers;

// The own rows and those of the first `depth` layers.
mp_lid mp_ghost_layers_count(const mp_ghost_layers *map, int depth);
mp_layered_ids mp_ghost_layers_ids(const mp_ghost_layers *map);
void mp_ghost_layers_free(mp_ghost_layers *map);

// Makes a layer of the ids that are not known yet. Returns the local index of each id.
mp_lid *mp_ghost_layers_add(mp_ghost_layers *map, mp_stored_indices ids, mp_off count);

// An array with the own rows and then the ghosts', and how many layers of it take part.
typedef struct {
  void *rows;
  size_t row_bytes;
  int depth;
} mp_layered_array;

// Copies the own rows to their ghosts.
void mp_ghost_layers_bcast(const mp_ghost_layers *map, MP_HOST const mp_layered_array *arrays,
                           int count);
