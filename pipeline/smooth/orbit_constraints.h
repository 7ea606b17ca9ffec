// Giving the vertices of each periodic orbit the freedom that they all have.
#pragma once

#include "kernels/smooth/orbit_constraints_kernels.h"
#include "pipeline/geometry/orbits.h"

// Collective. Narrows the members' constraints, and raises the `pins` of those that have no freedom
// left. Returns whether each member was the least free of its orbit.
int32_t *mp_orbits_share_constraints(const mp_mesh *mesh, const mp_orbits *orbits,
                                     mp_constraint *constraints, int32_t *pins);
