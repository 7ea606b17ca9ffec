// Telling a cavity's wall from an outer one.
#pragma once

#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/equivalence.h"

// Collective. Reverses the votes of each hull that lies within an odd number of others.
// `hull_signs` and `votes` are as mp_vote_outward gives them.
void mp_reverse_votes_of_cavities(const mp_mesh *mesh, const mp_equivalence *parts,
                                  const int32_t *hull_signs, int64_t *votes);
