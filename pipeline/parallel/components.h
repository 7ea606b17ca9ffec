// Connected components of a graph that is spread over the ranks. All calls are collective.
#pragma once

#include "pipeline/parallel/equivalence.h"

// The components of the nodes, own and ghost, from each rank's union-find forest of them
// (components_kernels.h). Only the trees that hold a ghost are seen by other ranks.
mp_equivalence mp_components_of(const mp_index_map *nodes, MP_TAKES mp_lid *parents);

// For each own node, the lowest global index that it is connected to. The entries of each rank's
// forest are copies of the nodes with these indices.
mp_gid *mp_components_of_forest(mp_lid own_nodes, mp_lid *parents, const mp_gid *indices,
                                mp_lid copies);

// Pointer jumping. Each own node has a target, perhaps itself, which becomes the end of its chain.
void mp_follow_chains(mp_gid *targets, mp_lid own_nodes);
