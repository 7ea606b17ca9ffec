// The passes of edge collapses that decimate a ring mesh.
#pragma once

#include "pipeline/adapt/ring_mesh.h"
#include "pipeline/mesh/monitor.h"

// Collective. Collapses edges, cheap ones first, until no more than `target` triangles are left or
// none is allowed. Returns the passes made.
int64_t mp_collapse_edges(mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits, mp_gid target,
                          const mp_monitor *monitor, const mp_mesh *mesh);

// Collective. What forbids most of the remaining collapses; MP_NO_OBSTACLE if features and weights
// leave no edge to propose.
mp_obstacle mp_commonest_obstacle(const mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits);
