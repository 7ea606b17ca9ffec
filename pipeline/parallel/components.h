// Connected components of a graph that is spread over the ranks. All calls are collective.
#pragma once

#include "pipeline/parallel/index_map.h"

// For each own node, the lowest id that it is connected to. Each row of `links` joins its members.
mp_gid *mp_components_of(const mp_index_map *nodes, const mp_ragged *links, const mp_lid *members);

// The same for links that are pairs of ids, which any rank may give.
mp_gid *mp_components_of_pairs(mp_lid own_nodes, const mp_gid *ends, mp_lid pairs);

// The same for a union-find forest on each rank, whose entries stand for the nodes with these ids.
mp_gid *mp_components_of_forest(mp_lid own_nodes, mp_lid *parents, const mp_gid *ids,
                                mp_lid copies);

// Pointer jumping. Each own node has a target, perhaps itself, which becomes the end of its chain.
void mp_follow_chains(mp_gid *targets, mp_lid own_nodes);
