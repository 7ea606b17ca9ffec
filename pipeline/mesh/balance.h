// Keeping the ranks' shares of the rows even. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// Sends the rows of `from`, whose ids are `offset` higher in `to`, to the ranks that hold them
// there. They arrive in order.
mp_route mp_route_between(const mp_distribution *from, mp_gid offset, const mp_distribution *to);

// Redistributes the vertices and cells if a rank has far more than its share. Returns true if so.
bool mp_mesh_rebalance(mp_mesh *mesh);
