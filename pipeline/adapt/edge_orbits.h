// Edges that must split together: periodic images, and those on the two lips of a split fault.
#pragma once

#include "kernels/adapt/split_kernels.h"
#include "pipeline/geometry/orbits.h"

// Collective. The orbits' rows are the edges' own labels. Gives `edges` the shared places, which
// the caller frees.
mp_orbits mp_edges_find_orbits(const mp_mesh *mesh, const mp_index_map *labels, mp_edges *edges);
