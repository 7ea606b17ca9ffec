// Choosing proposals whose cavities share no cell. Only a cell's corners can claim it, so a vertex
// finds its rivals in its own star.
#pragma once

#include "kernels/remesh/propose_kernels.h"

// What other ranks need to know of a proposal.
typedef struct {
  uint64_t key; // The higher wins.
  mp_gid end_id;
  mp_gid apex_id; // Only of a change that makes edges on a curved wall; otherwise -1.
} mp_claim;

typedef enum { MP_OUT, MP_UNDECIDED, MP_WON } mp_claim_state;

typedef struct {
  mp_complex complex;
  const mp_cavity_proposal *proposals;
  mp_claim *claims; // This and the next, of all vertices.
  uint8_t *states;
} mp_contest;

// Whether the claim of one of a cell's corners takes in that cell.
MP_INLINE bool mp_claim_covers(const mp_contest *contest, mp_lid vert, const mp_simplex *cell) {
  if (vert < contest->complex.owned)
    return mp_has_corner(cell, contest->proposals[vert].end);
  bool covers = false;
  for (int corner = 0; corner <= mp_dimension_of(cell); corner++)
    covers |= contest->complex.verts[cell->verts[corner]].id == contest->claims[vert].end_id;
  return covers;
}

// Whether a proposal changes a periodic side, so that its images must change alike.
MP_INLINE int mp_images_of_change(const mp_complex *complex, mp_lid vert, mp_lid end) {
  const int images = complex->verts[vert].images & complex->verts[end].images;
  return end == vert ||
                 (images && mp_stratum_at(complex, mp_star_of(complex, vert), end).dimension <
                                complex->dimension)
             ? images
             : 0;
}

MP_INLINE uint64_t mp_claim_key(uint64_t name, int urgency, uint64_t salt) {
  return (uint64_t)urgency << 56 | mp_hash_pair(name, salt) >> 8;
}

typedef struct {
  mp_contest contest;
  uint64_t salt;
  int32_t *is_claimant;
} mp_make_claims_args;

MP_KERNEL(mp_make_claims, vert) {
  const mp_complex *complex = &a->contest.complex;
  const mp_cavity_proposal *proposal = &a->contest.proposals[vert];
  a->is_claimant[vert] = a->is_claimant[vert] && proposal->verdict != MP_REFUSED;
  a->contest.states[vert] = a->is_claimant[vert] ? MP_UNDECIDED : MP_OUT;
  if (!a->is_claimant[vert])
    return;
  const mp_vertex *vertex = &complex->verts[vert];
  const bool is_tied = mp_images_of_change(complex, (mp_lid)vert, proposal->end);
  const mp_claim claim = {
      mp_claim_key(is_tied ? vertex->orbit : (uint64_t)vertex->id, proposal->urgency, a->salt),
      complex->verts[proposal->end].id,
      proposal->verdict == MP_ALLOWED_ON_A_CURVE ? complex->verts[proposal->apex].id : -1};
  a->contest.claims[vert] = claim;
}

typedef struct {
  mp_contest contest;
  const mp_lid *claimants;
  uint8_t *next_states; // Of the claimants.
} mp_contest_claims_args;

// One step: a claim loses to a rival that has won, and wins once no higher one is left.
MP_KERNEL(mp_contest_claims, at) {
  const mp_contest *contest = &a->contest;
  const mp_lid vert = a->claimants[at], end = contest->proposals[vert].end;
  a->next_states[at] = contest->states[vert];
  if (contest->states[vert] != MP_UNDECIDED)
    return;
  const mp_star star = mp_star_of(&contest->complex, vert);
  const uint64_t key = contest->claims[vert].key;
  mp_claim_state state = MP_WON;
  for (int in_star = 0; in_star < star.count && state != MP_OUT; in_star++) {
    const mp_simplex *cell = &contest->complex.cells[star.cells[in_star]];
    for (int corner = 0; mp_has_corner(cell, end) && corner <= mp_dimension_of(cell); corner++) {
      const mp_lid rival = cell->verts[corner];
      const int of_rival = rival == vert ? (int)MP_OUT : contest->states[rival];
      if (of_rival == MP_WON && mp_claim_covers(contest, rival, cell))
        state = MP_OUT;
      else if (of_rival == MP_UNDECIDED && state == MP_WON && contest->claims[rival].key >= key &&
               mp_claim_covers(contest, rival, cell))
        state = MP_UNDECIDED;
    }
  }
  a->next_states[at] = (uint8_t)state;
}

// Two cavities on a curved wall may be apart and yet make the same edge. Each apex sees all that
// could.
MP_INLINE bool mp_apex_has_better_rival(const mp_contest *contest, mp_lid apex, mp_lid vert) {
  const mp_complex *complex = &contest->complex;
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, mp_star_of(complex, apex), apex);
  for (mp_lid rival; mp_walk_next(complex, &walk, &rival);) {
    const mp_claim *claim = &contest->claims[rival];
    if (rival != vert && contest->states[rival] == MP_WON && claim->apex_id >= 0 &&
        claim->key >= contest->claims[vert].key &&
        mp_filter_holds(&complex->verts[vert], claim->apex_id, complex->dimension))
      return true;
  }
  return false;
}

typedef struct {
  mp_contest contest;
  int32_t *is_vetoed; // Of all vertices.
} mp_veto_repeated_edges_args;

MP_KERNEL(mp_veto_repeated_edges, apex) {
  const mp_contest *contest = &a->contest;
  const mp_complex *complex = &contest->complex;
  if (complex->verts[apex].stratum == 3)
    return;
  const mp_star star = mp_star_of(complex, apex);
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    for (int corner = 0; cell->verts[3] < 0 && corner <= mp_dimension_of(cell); corner++) {
      const mp_lid vert = cell->verts[corner];
      if (contest->states[vert] == MP_WON &&
          contest->claims[vert].apex_id == complex->verts[apex].id &&
          mp_apex_has_better_rival(contest, (mp_lid)apex, vert))
        mp_atomic_raise(&a->is_vetoed[vert]);
    }
  }
}

typedef struct {
  const uint8_t *states;
  int32_t *has_lost;
} mp_flag_losers_args;

MP_KERNEL(mp_flag_losers, vert) {
  a->has_lost[vert] |= a->states[vert] != MP_WON;
}

typedef struct {
  const int32_t *has_lost;
  uint8_t *states;
} mp_withdraw_claims_args;

MP_KERNEL(mp_withdraw_claims, vert) {
  if (a->has_lost[vert])
    a->states[vert] = MP_OUT;
}
