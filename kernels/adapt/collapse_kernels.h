// A pass of collapses: update the edges' costs, let candidate vertices propose a cheap edge each,
// and choose an independent set of proposals. Two conflict if any ends coincide or are neighbours.
#pragma once

#include "kernels/adapt/one_rings_kernels.h"
#include "kernels/array/combine_kernels.h"
#include "kernels/mesh/ghosts_kernels.h"
#include "kernels/mesh/interpolate_kernels.h"

typedef struct {
  mp_one_rings rings;
  mp_collapse_limits limits;
  mp_cost_bin *cost_bins, *best_cost_bins;
  uint64_t sample_mask, pass;
  int32_t *histogram;
} mp_update_edge_costs_args, mp_update_edge_costs_in_full_args;

// Recomputes a vertex's stale costs. A random sample of vertices adds its best to the histogram.
MP_INLINE void mp_update_costs_at(const mp_update_edge_costs_args *a, const mp_one_rings *rings,
                                  int64_t vert) {
  mp_cost_bin best = MP_STALE;
  const mp_off end = rings->layout.offsets[vert + 1];
  for (mp_off at = rings->layout.offsets[vert];; at++) {
    // Skipping to the next stale edge first lets a GPU's threads compute costs in step.
    for (; at < end; at++) {
      if (a->cost_bins[at] == MP_STALE &&
          mp_link_edge_proposes(rings, (mp_lid)vert, rings->link_edges[at]))
        break;
      a->cost_bins[at] = a->cost_bins[at] == MP_STALE ? (mp_cost_bin)MP_NEVER : a->cost_bins[at];
      best = MP_MIN(best, a->cost_bins[at]);
    }
    if (at == end)
      break;
    const double cost =
        mp_plan_collapse(rings, &a->limits, (mp_lid)vert, rings->link_edges[at].next).cost;
    a->cost_bins[at] =
        (mp_cost_bin)(cost < (double)INFINITY ? mp_bits_of(cost) >> 49 : (uint64_t)MP_NEVER);
    best = MP_MIN(best, a->cost_bins[at]);
  }
  a->best_cost_bins[vert] = best;
  if (best < MP_COST_BINS &&
      (mp_hash((uint64_t)rings->ids[vert] + (a->pass << 40)) & a->sample_mask) == 0)
    mp_atomic_add(&a->histogram[best], 1);
}

MP_KERNEL(mp_update_edge_costs, vert) {
  const mp_one_rings rings = mp_plain_rings(a->rings);
  mp_update_costs_at(a, &rings, vert);
}

MP_KERNEL(mp_update_edge_costs_in_full, vert) {
  mp_update_costs_at(a, &a->rings, vert);
}

typedef struct {
  mp_cost_bin *cost_bins;
} mp_unblock_edges_args;

MP_KERNEL(mp_unblock_edges, at) {
  a->cost_bins[at] = a->cost_bins[at] == MP_BLOCKED ? (mp_cost_bin)MP_STALE : a->cost_bins[at];
}

typedef struct {
  mp_one_rings rings;
  mp_collapse_limits limits;
  int64_t *counts;
} mp_count_obstacles_args;

// Counts the edges that could be proposed, by the mp_obstacle that forbids each.
MP_KERNEL(mp_count_obstacles, vert) {
  const mp_one_rings *rings = &a->rings;
  for (const mp_link_edge *link = mp_one_ring_begin(rings, (mp_lid)vert);
       link < mp_one_ring_end(rings, (mp_lid)vert); link++) {
    if (!mp_link_edge_proposes(rings, (mp_lid)vert, *link))
      continue;
    const mp_collapse collapse = mp_plan_collapse(rings, &a->limits, (mp_lid)vert, link->next);
    double error;
    mp_atomic_add_wide(&a->counts[collapse.cost < (double)INFINITY
                                      ? mp_obstacle_to(rings, &a->limits, &collapse, &error)
                                      : MP_TOO_LONG],
                       1);
  }
}

// The candidates: all vertices whose best cost is below this bin, and a random share of those in
// it, since on a regular mesh one bin may hold them all.
typedef struct {
  mp_cost_bin cost_bin;
  uint32_t share; // Of 2^16.
  uint64_t pass;
} mp_candidate_cut;

enum { MP_KEY_ID_BITS = 48, MP_KEY_BITS = 56 };

// A random priority: a new bijection of the ids in each pass. With the ids themselves as
// priorities, a grid would need a pass for each row.
MP_INLINE int64_t mp_shuffle_id(mp_gid id, uint64_t pass) {
  const uint64_t mask = ((uint64_t)1 << MP_KEY_ID_BITS) - 1;
  uint64_t bits = ((uint64_t)id + mp_hash(pass)) & mask;
  for (int round = 0; round < 2; round++)
    bits = (bits ^ bits >> 23) * 0xbf58476d1ce4e5b9U & mask;
  return (int64_t)(bits ^ bits >> 25);
}

typedef struct {
  const mp_cost_bin *best_cost_bins;
  const mp_gid *ids;
  mp_candidate_cut cut;
  int32_t *is_candidate;
} mp_flag_candidates_args;

MP_KERNEL(mp_flag_candidates, vert) {
  const mp_cost_bin cost_bin = a->best_cost_bins[vert];
  a->is_candidate[vert] = cost_bin == a->cut.cost_bin
                              ? (mp_shuffle_id(a->ids[vert], a->cut.pass) & 0xffff) < a->cut.share
                              : cost_bin < a->cut.cost_bin;
}

enum { MP_WITHDRAWN, MP_CONTENDING, MP_CHOSEN };

typedef struct {
  int64_t key;    // The lower wins. No two are equal.
  mp_lid ends[2]; // The proposer first; once chosen, the vertex to remove.
  int16_t link;
  int8_t triangles, state;
  int32_t refusals; // How many of the proposer's collapses have failed validation in this pass.
  double error;
} mp_proposal;

typedef struct {
  mp_one_rings rings;
  mp_collapse_limits limits;
  mp_candidate_cut cut;
  const mp_lid *proposal_to_vert;
  bool validates; // Validate now, not only once chosen. It pays while many are refused.
  mp_cost_bin *cost_bins;
  mp_proposal *proposals;
} mp_propose_args, mp_propose_in_full_args;

// Each candidate proposes its cheapest collapse.
MP_INLINE void mp_propose_at(const mp_propose_args *a, const mp_one_rings *rings, int64_t at) {
  const mp_lid vert = a->proposal_to_vert[at];
  const int link_edges = mp_ragged_length(&rings->layout, vert);
  mp_cost_bin *cost_bins = a->cost_bins + rings->layout.offsets[vert];
  mp_proposal proposal = {0, {vert, vert}, 0, 0, MP_WITHDRAWN, 0, 0};
  for (int link = 0; link_edges > MP_MAX_LINK_EDGES && link < link_edges; link++)
    cost_bins[link] = MP_BLOCKED;
  while (proposal.state == MP_WITHDRAWN) {
    int best = 0;
    for (int link = 1; link < link_edges; link++)
      best = cost_bins[link] < cost_bins[best] ? link : best;
    if (cost_bins[best] > a->cut.cost_bin)
      break;
    proposal.ends[1] = mp_one_ring_begin(rings, vert)[best].next;
    if (a->validates) {
      const mp_collapse collapse = mp_plan_collapse(rings, &a->limits, vert, proposal.ends[1]);
      if (mp_obstacle_to(rings, &a->limits, &collapse, &proposal.error) != MP_NO_OBSTACLE) {
        cost_bins[best] = MP_BLOCKED;
        proposal.refusals++;
        continue;
      }
    }
    const int octaves_below = (a->cut.cost_bin - cost_bins[best]) / MP_COST_BINS_PER_OCTAVE;
    proposal.key = (int64_t)(255 - MP_MIN(octaves_below, 254)) << MP_KEY_ID_BITS |
                   mp_shuffle_id(rings->ids[vert], a->cut.pass);
    proposal.link = (int16_t)best;
    proposal.state = MP_CONTENDING;
  }
  a->proposals[at] = proposal;
}

MP_KERNEL(mp_propose, at) {
  const mp_one_rings rings = mp_plain_rings(a->rings);
  mp_propose_at(a, &rings, at);
}

MP_KERNEL(mp_propose_in_full, at) {
  mp_propose_at(a, &a->rings, at);
}

// Rounds of Luby's algorithm. A vertex's claim is the lowest key of the proposals that end at it.
// Later rounds make lower claims, so that claims never need clearing.
enum { MP_CHOOSING_ROUNDS = 3, MP_LOCKED = 0 };

typedef struct {
  mp_one_rings rings;
  mp_proposal *proposals;
  int64_t *claims;
  int round;
} mp_selection;

MP_INLINE int64_t mp_claim_of(const mp_selection *selection, const mp_proposal *proposal) {
  return (int64_t)(MP_CHOOSING_ROUNDS - selection->round) << MP_KEY_BITS | proposal->key;
}

typedef struct {
  mp_selection selection;
} mp_claim_ends_args;

// Each proposal claims both its ends, or withdraws if either is locked.
MP_KERNEL(mp_claim_ends, at) {
  mp_proposal *proposal = &a->selection.proposals[at];
  int64_t *claims = a->selection.claims;
  if (proposal->state != MP_CONTENDING)
    return;
  if (claims[proposal->ends[0]] == MP_LOCKED || claims[proposal->ends[1]] == MP_LOCKED) {
    proposal->state = MP_WITHDRAWN;
    return;
  }
  mp_atomic_lower(&claims[proposal->ends[0]], mp_claim_of(&a->selection, proposal));
  mp_atomic_lower(&claims[proposal->ends[1]], mp_claim_of(&a->selection, proposal));
}

MP_INLINE bool mp_wins_round(const mp_selection *selection, mp_lid vert, int64_t claim) {
  for (const mp_link_edge *link = mp_one_ring_begin(&selection->rings, vert);
       link < mp_one_ring_end(&selection->rings, vert); link++) {
    const int64_t next = selection->claims[link->next], last = selection->claims[link->last];
    if (((next < claim) & (next != MP_LOCKED)) | ((last < claim) & (last != MP_LOCKED)))
      return false;
  }
  return true;
}

typedef struct {
  mp_selection selection;
  mp_collapse_limits limits;
  mp_cost_bin *cost_bins;
  bool are_validated;
} mp_choose_independent_set_args, mp_choose_independent_set_in_full_args;

// Chooses each valid proposal that no neighbour of its ends outbids. The ends are neighbours of
// each other, so their own claims count too.
MP_INLINE void mp_choose_at(const mp_choose_independent_set_args *a, const mp_one_rings *rings,
                            int64_t at) {
  mp_proposal *proposal = &a->selection.proposals[at];
  const mp_lid vert = proposal->ends[0], other = proposal->ends[1];
  const int64_t claim = mp_claim_of(&a->selection, proposal);
  if (proposal->state != MP_CONTENDING || a->selection.claims[vert] != claim ||
      !mp_wins_round(&a->selection, vert, claim) || !mp_wins_round(&a->selection, other, claim))
    return;
  const mp_collapse collapse = mp_plan_collapse(rings, &a->limits, vert, other);
  if (!a->are_validated &&
      mp_obstacle_to(rings, &a->limits, &collapse, &proposal->error) != MP_NO_OBSTACLE) {
    a->cost_bins[rings->layout.offsets[vert] + proposal->link] = MP_BLOCKED;
    proposal->state = MP_WITHDRAWN;
    proposal->refusals++;
    return;
  }
  mp_lid opposites[MP_MAX_SHEETS];
  proposal->triangles = (int8_t)mp_find_opposites(rings, vert, other, opposites);
  proposal->ends[0] = collapse.removed;
  proposal->ends[1] = collapse.kept;
  proposal->state = (int8_t)(MP_CHOSEN + a->selection.round);
}

MP_KERNEL(mp_choose_independent_set, at) {
  const mp_one_rings rings = mp_plain_rings(a->selection.rings);
  mp_choose_at(a, &rings, at);
}

MP_KERNEL(mp_choose_independent_set_in_full, at) {
  mp_choose_at(a, &a->selection.rings, at);
}

typedef struct {
  mp_selection selection;
} mp_lock_neighbours_args;

// Locks the one-rings of this round's collapses. Two may lock one vertex, with the same value.
MP_KERNEL(mp_lock_neighbours, at) {
  const mp_one_rings *rings = &a->selection.rings;
  const mp_proposal *proposal = &a->selection.proposals[at];
  for (int end = 0; end < 2 && proposal->state == MP_CHOSEN + a->selection.round; end++) {
    const mp_lid vert = proposal->ends[end];
    for (const mp_link_edge *link = mp_one_ring_begin(rings, vert);
         link < mp_one_ring_end(rings, vert); link++) {
      mp_atomic_clear(&a->selection.claims[link->next]);
      mp_atomic_clear(&a->selection.claims[link->last]);
    }
  }
}

typedef struct {
  const mp_proposal *proposals;
  int64_t last_key;
} mp_count_outcomes_args;

// The low half counts the triangles that the chosen collapses with keys up to `last_key` remove,
// and the high half the refusals.
MP_REDUCER(mp_count_outcomes, MP_OP_SUM, at) {
  const mp_proposal *proposal = &a->proposals[at];
  const bool collapses = proposal->state >= MP_CHOSEN && proposal->key <= a->last_key;
  return (uint64_t)proposal->refusals << 32 | (collapses ? (uint64_t)proposal->triangles : 0);
}

typedef struct {
  const mp_proposal *proposals;
  int64_t last_key;
  mp_row_ids ids;
  int64_t *partner_codes; // MP_HIGHEST where there is no collapse.
  int64_t *error_bits;    // Of the kept vertices.
} mp_encode_partners_args;

// Gives each end of a chosen collapse a code: twice the other end's id, plus 1 at the kept end.
MP_KERNEL(mp_encode_partners, at) {
  const mp_proposal *proposal = &a->proposals[at];
  if (proposal->state < MP_CHOSEN || proposal->key > a->last_key)
    return;
  a->partner_codes[proposal->ends[0]] = 2 * mp_row_id(&a->ids, proposal->ends[1]);
  a->partner_codes[proposal->ends[1]] = 2 * mp_row_id(&a->ids, proposal->ends[0]) + 1;
  a->error_bits[proposal->ends[1]] = (int64_t)mp_bits_of(proposal->error);
}

enum { MP_NO_PARTNER = -1 };

typedef struct {
  const int64_t *partner_codes;
  mp_layered_ids ids;
  mp_lid *partners;
  int32_t *stays, *absorbs;
} mp_decode_partners_args;

// An outer ghost's partner may be unknown here, and then gets an index that no link edge names.
MP_KERNEL(mp_decode_partners, vert) {
  const int64_t partner_code = a->partner_codes[vert];
  const bool collapses = partner_code != MP_HIGHEST;
  a->stays[vert] = !collapses || partner_code % 2;
  a->absorbs[vert] = collapses && partner_code % 2;
  a->partners[vert] =
      collapses ? mp_layered_vert_with_id(&a->ids, partner_code / 2) : MP_NO_PARTNER;
}

typedef struct {
  mp_one_rings rings;
  mp_collapse_limits limits;
  const mp_lid *collapse_to_kept, *partners;
  const int64_t *error_bits;
  const mp_gid *origins;
  mp_edge_point *sources;
  mp_gid *removed_to_kept;
} mp_absorb_removed_args, mp_absorb_removed_in_full_args;

// Updates the kept vertex, on its owner.
MP_INLINE void mp_absorb_at(const mp_absorb_removed_args *a, const mp_one_rings *rings,
                            int64_t at) {
  const mp_lid kept = a->collapse_to_kept[at], removed = a->partners[kept];
  const mp_collapse collapse = mp_replan_collapse(rings, &a->limits, kept, removed);
  const mp_vec of_kept = mp_vec_sub(collapse.point, mp_vec_at(rings->points, kept)),
               of_removed = mp_vec_sub(collapse.point, mp_vec_at(rings->points, removed));
  rings->errors[kept] = mp_real_of((uint64_t)a->error_bits[kept]);
  if (rings->balls)
    rings->balls[kept] = mp_ball_after(*rings, collapse);
  rings->quadrics[kept] = mp_merge_quadrics(rings, kept, of_kept, removed, of_removed);
  if (rings->preserved)
    mp_merge_fits(rings, kept, of_kept, removed, of_removed);
  mp_vec_put(rings->points, kept, collapse.point);
  const mp_edge_point source = {kept, removed, collapse.part};
  a->sources[at] = source;
  a->removed_to_kept[2 * at] = a->origins[removed];
  a->removed_to_kept[2 * at + 1] = a->origins[kept];
}

MP_KERNEL(mp_absorb_removed, at) {
  const mp_one_rings rings = mp_plain_rings(a->rings);
  mp_absorb_at(a, &rings, at);
}

MP_KERNEL(mp_absorb_removed_in_full, at) {
  mp_absorb_at(a, &a->rings, at);
}

typedef struct {
  const mp_gid *removed_to_kept;
  mp_gid *removed_ids, *kept_ids;
} mp_unzip_pairs_args;

MP_KERNEL(mp_unzip_pairs, at) {
  a->removed_ids[at] = a->removed_to_kept[2 * at];
  a->kept_ids[at] = a->removed_to_kept[2 * at + 1];
}
