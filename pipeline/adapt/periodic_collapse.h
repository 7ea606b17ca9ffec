// Keeping periodic rims, and the two sides of seams, matched through a pass of collapses. All calls
// are collective, and do nothing unless the ring mesh has orbits.
#pragma once

#include "kernels/adapt/periodic_collapse_kernels.h"
#include "pipeline/adapt/ring_mesh.h"
#include "pipeline/parallel/equivalence.h"

typedef struct {
  bool exists;
  mp_rim_proposals proposals;
  mp_equivalence members;
  int64_t *best_wishes;
} mp_rim_pass;

// Every periodic ridge vertex needs a proposal, if only to follow its orbit's. Not collective.
void mp_rim_add_candidates(const mp_ring_mesh *ring_mesh, int32_t *is_candidate);

// Before the choice: makes the proposals of each orbit agree.
mp_rim_pass mp_rim_pass_begin(const mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits,
                              mp_proposal *proposals, mp_lid count);

// After the choice, and after any veto: withdraws the proposals of orbits that are not chosen
// whole.
void mp_rim_pass_settle(const mp_rim_pass *pass);
void mp_rim_pass_free(mp_rim_pass *pass);
