// The ghosts of a ring mesh. A collapse may reach from an own vertex to the first layer, which has
// all the vertex data. Its checks reach the second, which has one-rings, and the points of a third.
#pragma once

#include "pipeline/adapt/ring_mesh.h"

enum { MP_PARTNER_LAYERS = 1, MP_RING_LAYERS = 2, MP_POINT_LAYERS = 3 };

// Collective. Gives a ring mesh that has only its own one-rings the layers of ghosts and their
// one-rings. Link edges that go past the own vertices name the entries of `outer_ids`.
void mp_ring_mesh_grow_halo(mp_ring_mesh *ring_mesh, const mp_gid *outer_ids, mp_lid outer_count);
