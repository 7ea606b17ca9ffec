// Between linear cells and those with a node on each edge.
#pragma once

#include "pipeline/adapt/curving.h"

typedef struct {
  int64_t to; // 1 or 2.
  mp_curving_options curving;
} mp_order_options;

// Refuses options that are wrong whatever the mesh.
void mp_order_check(const mp_order_options *options);

// Collective.
mp_curving_result mp_mesh_set_order(mp_mesh *mesh, const mp_order_options *options);
