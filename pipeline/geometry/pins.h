// The vertices that `smooth`, `optimize` and `decimate` must leave alone. All calls are collective.
#pragma once

#include "kernels/mesh/features.h"
#include "pipeline/mesh/mesh.h"

// Flags the own vertices of the `fixed` sets and of cohesive cells, and if the outline may move,
// its vertices that share their position. NULL if no rank has any.
int32_t *mp_mesh_find_pins(const mp_mesh *mesh, const char *const *fixed, bool moves_outline);

// Makes corners where a node set ends on a line or wall. The features use the overlap's vertices.
void mp_mesh_hold_node_set_ends(const mp_mesh *mesh, const mp_feature_edges *features);
