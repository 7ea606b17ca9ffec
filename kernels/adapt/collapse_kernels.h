// A pass of collapses: score the edges, let each vertex propose a cheap one, and choose proposals
// that are apart. Two conflict if any of their ends coincide or are neighbours.
#pragma once

#include "kernels/adapt/interpolate_kernels.h"
#include "kernels/adapt/one_rings_kernels.h"
#include "kernels/array/combine_kernels.h"

typedef struct {
  mp_one_rings one_rings;
  mp_collapse_limits limits;
  mp_cost_bin *cost_bins, *best_cost_bins;
  uint64_t sample_mask, pass;
  int32_t *histogram;
} mp_update_edge_costs_args;

MP_KERNEL(mp_update_edge_costs, vert) {
  const mp_one_rings *one_rings = &a->one_rings;
  mp_cost_bin best = MP_STALE;
  const mp_off end = one_rings->layout.offsets[vert + 1];
  for (mp_off at = one_rings->layout.offsets[vert];; at++) {
    // A loop of its own for the search lets a GPU's threads score their edges side by side.
    for (; at < end; at++) {
      if (a->cost_bins[at] == MP_STALE &&
          mp_link_edge_proposes(one_rings, (mp_lid)vert, one_rings->link_edges[at]))
        break;
      a->cost_bins[at] = a->cost_bins[at] == MP_STALE ? (mp_cost_bin)MP_NEVER : a->cost_bins[at];
      best = MP_MIN(best, a->cost_bins[at]);
    }
    if (at == end)
      break;
    const double cost =
        mp_plan_collapse(one_rings, &a->limits, (mp_lid)vert, one_rings->link_edges[at].next).cost;
    a->cost_bins[at] =
        (mp_cost_bin)(cost < (double)INFINITY ? mp_bits_of(cost) >> 49 : (uint64_t)MP_NEVER);
    best = MP_MIN(best, a->cost_bins[at]);
  }
  a->best_cost_bins[vert] = best;
  if (best < MP_COST_BINS &&
      (mp_hash((uint64_t)one_rings->ids[vert] + (a->pass << 40)) & a->sample_mask) == 0)
    mp_atomic_add(&a->histogram[best], 1);
}

typedef struct {
  mp_cost_bin *cost_bins;
} mp_unblock_edges_args;

MP_KERNEL(mp_unblock_edges, at) {
  a->cost_bins[at] = a->cost_bins[at] == MP_BLOCKED ? (mp_cost_bin)MP_STALE : a->cost_bins[at];
}

typedef struct {
  mp_one_rings one_rings;
  mp_collapse_limits limits;
  int64_t *counts;
} mp_count_obstacles_args;

MP_KERNEL(mp_count_obstacles, vert) {
  const mp_one_rings *one_rings = &a->one_rings;
  for (const mp_link_edge *link_edge = mp_one_ring_begin(one_rings, (mp_lid)vert);
       link_edge < mp_one_ring_end(one_rings, (mp_lid)vert); link_edge++) {
    if (!mp_link_edge_proposes(one_rings, (mp_lid)vert, *link_edge))
      continue;
    const mp_collapse collapse =
        mp_plan_collapse(one_rings, &a->limits, (mp_lid)vert, link_edge->next);
    double error;
    mp_atomic_add_wide(&a->counts[collapse.cost < (double)INFINITY
                                      ? mp_obstacle_to(one_rings, &a->limits, &collapse, &error)
                                      : MP_TOO_LONG],
                       1);
  }
}

// Admits all levels below one, and a share of that one: a regular mesh may have no other.
typedef struct {
  mp_cost_bin cost_bin;
  uint32_t share; // Of 2^16.
  uint64_t pass;
} mp_candidate_cut;

enum { MP_KEY_ID_BITS = 48, MP_KEY_BITS = 56 };

// A different bijection of the ids in each pass. In id order, a grid would take a pass a row.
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

enum { MP_WITHDRAWN, MP_STANDING, MP_CHOSEN };

typedef struct {
  int64_t key;    // The lower wins. No two are equal.
  mp_lid ends[2]; // The proposer first; once it is vetted, the victim.
  int16_t link_edge;
  int8_t triangles, standing;
  double error;
} mp_proposal;

typedef struct {
  mp_one_rings one_rings;
  mp_collapse_limits limits;
  mp_candidate_cut cut;
  const mp_lid *proposal_to_vert;
  bool validates; // Pays only while many are refused. Otherwise just the chosen ones are vetted.
  mp_cost_bin *cost_bins;
  mp_proposal *proposals;
} mp_propose_args;

// Each proposes its cheapest collapse. Counts those that it refused first.
MP_REDUCER(mp_propose, MP_OP_SUM, at) {
  const mp_one_rings *one_rings = &a->one_rings;
  const mp_lid vert = a->proposal_to_vert[at];
  const int link_edges = mp_ragged_length(&one_rings->layout, vert);
  mp_cost_bin *cost_bins = a->cost_bins + one_rings->layout.offsets[vert];
  mp_proposal proposal = {0, {vert, vert}, 0, 0, MP_WITHDRAWN, 0};
  uint64_t refused = 0;
  for (int link_edge = 0; link_edges > MP_MAX_LINK_EDGES && link_edge < link_edges; link_edge++)
    cost_bins[link_edge] = MP_BLOCKED;
  while (proposal.standing == MP_WITHDRAWN) {
    int best = 0;
    for (int link_edge = 1; link_edge < link_edges; link_edge++)
      best = cost_bins[link_edge] < cost_bins[best] ? link_edge : best;
    if (cost_bins[best] > a->cut.cost_bin)
      break;
    proposal.ends[1] = mp_one_ring_begin(one_rings, vert)[best].next;
    if (a->validates) {
      const mp_collapse collapse = mp_plan_collapse(one_rings, &a->limits, vert, proposal.ends[1]);
      if (mp_obstacle_to(one_rings, &a->limits, &collapse, &proposal.error) != MP_NO_OBSTACLE) {
        cost_bins[best] = MP_BLOCKED;
        refused++;
        continue;
      }
    }
    const int octaves_below = (a->cut.cost_bin - cost_bins[best]) / MP_COST_BINS_AN_OCTAVE;
    proposal.key = (int64_t)(255 - MP_MIN(octaves_below, 254)) << MP_KEY_ID_BITS |
                   mp_shuffle_id(one_rings->ids[vert], a->cut.pass);
    proposal.link_edge = (int16_t)best;
    proposal.standing = MP_STANDING;
  }
  a->proposals[at] = proposal;
  return refused;
}

// A vertex's claim is the lowest key of the proposals that end at it. Each round's keys are below
// the last one's, so that no claim needs clearing.
enum { MP_CHOOSING_ROUNDS = 3, MP_LOCKED = 0 };

typedef struct {
  mp_one_rings one_rings;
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

MP_KERNEL(mp_claim_ends, at) {
  mp_proposal *proposal = &a->selection.proposals[at];
  int64_t *claims = a->selection.claims;
  if (proposal->standing != MP_STANDING)
    return;
  if (claims[proposal->ends[0]] == MP_LOCKED || claims[proposal->ends[1]] == MP_LOCKED) {
    proposal->standing = MP_WITHDRAWN;
    return;
  }
  mp_atomic_lower(&claims[proposal->ends[0]], mp_claim_of(&a->selection, proposal));
  mp_atomic_lower(&claims[proposal->ends[1]], mp_claim_of(&a->selection, proposal));
}

MP_INLINE bool mp_wins_round(const mp_selection *selection, mp_lid vert, int64_t claim) {
  for (const mp_link_edge *link_edge = mp_one_ring_begin(&selection->one_rings, vert);
       link_edge < mp_one_ring_end(&selection->one_rings, vert); link_edge++) {
    const int64_t next = selection->claims[link_edge->next],
                  last = selection->claims[link_edge->last];
    if (((next < claim) & (next != MP_LOCKED)) | ((last < claim) & (last != MP_LOCKED)))
      return false;
  }
  return true;
}

typedef struct {
  mp_selection selection;
  mp_collapse_limits limits;
  mp_cost_bin *cost_bins;
} mp_choose_independent_set_args;

// Each end is among the other's neighbours, so the ends' own claims are compared too. Counts the
// leaders that are refused.
MP_REDUCER(mp_choose_independent_set, MP_OP_SUM, at) {
  const mp_one_rings *one_rings = &a->selection.one_rings;
  mp_proposal *proposal = &a->selection.proposals[at];
  const mp_lid vert = proposal->ends[0], other = proposal->ends[1];
  const int64_t claim = mp_claim_of(&a->selection, proposal);
  if (proposal->standing != MP_STANDING || a->selection.claims[vert] != claim ||
      !mp_wins_round(&a->selection, vert, claim) || !mp_wins_round(&a->selection, other, claim))
    return 0;
  const mp_collapse collapse = mp_plan_collapse(one_rings, &a->limits, vert, other);
  if (mp_obstacle_to(one_rings, &a->limits, &collapse, &proposal->error) != MP_NO_OBSTACLE) {
    a->cost_bins[one_rings->layout.offsets[vert] + proposal->link_edge] = MP_BLOCKED;
    proposal->standing = MP_WITHDRAWN;
    return 1;
  }
  mp_lid opposites[MP_MAX_SHEETS];
  proposal->triangles = (int8_t)mp_find_opposites(one_rings, vert, other, opposites);
  proposal->ends[0] = collapse.removed;
  proposal->ends[1] = collapse.kept;
  proposal->standing = (int8_t)(MP_CHOSEN + a->selection.round);
  return 0;
}

typedef struct {
  mp_selection selection;
} mp_lock_neighbours_args;

// No two chosen collapses are neighbours, but they may lock one vertex, with the same value.
MP_KERNEL(mp_lock_neighbours, at) {
  const mp_one_rings *one_rings = &a->selection.one_rings;
  const mp_proposal *proposal = &a->selection.proposals[at];
  for (int end = 0; end < 2 && proposal->standing == MP_CHOSEN + a->selection.round; end++) {
    const mp_lid vert = proposal->ends[end];
    for (const mp_link_edge *link_edge = mp_one_ring_begin(one_rings, vert);
         link_edge < mp_one_ring_end(one_rings, vert); link_edge++) {
      mp_atomic_clear(&a->selection.claims[link_edge->next]);
      mp_atomic_clear(&a->selection.claims[link_edge->last]);
    }
  }
}

typedef struct {
  const mp_proposal *proposals;
  int64_t last_key;
} mp_count_doomed_triangles_args;

MP_REDUCER(mp_count_doomed_triangles, MP_OP_SUM, at) {
  const mp_proposal *proposal = &a->proposals[at];
  return proposal->standing >= MP_CHOSEN && proposal->key <= a->last_key
             ? (uint64_t)proposal->triangles
             : 0;
}

// A vertex's fate is its partner's id, doubled, plus 1 if it survives; or MP_HIGHEST.
typedef struct {
  const mp_proposal *proposals;
  int64_t last_key;
  mp_vert_ids ids;
  int64_t *partner_codes;
  int64_t *error_bits; // Of the survivors.
} mp_encode_partners_args;

MP_KERNEL(mp_encode_partners, at) {
  const mp_proposal *proposal = &a->proposals[at];
  if (proposal->standing < MP_CHOSEN || proposal->key > a->last_key)
    return;
  a->partner_codes[proposal->ends[0]] = 2 * mp_vert_id(&a->ids, proposal->ends[1]);
  a->partner_codes[proposal->ends[1]] = 2 * mp_vert_id(&a->ids, proposal->ends[0]) + 1;
  a->error_bits[proposal->ends[1]] = (int64_t)mp_bits_of(proposal->error);
}

enum { MP_NO_PARTNER = -1 };

typedef struct {
  const int64_t *partner_codes;
  mp_vert_ids ids;
  mp_lid ghosts;
  mp_lid *partners;
  int32_t *stays, *absorbs;
} mp_decode_partners_args;

// A far ghost's partner may be on no list here. It then stands as a vertex that no blade names.
MP_KERNEL(mp_decode_partners, vert) {
  const int64_t partner_code = a->partner_codes[vert];
  const bool collapses = partner_code != MP_HIGHEST;
  a->stays[vert] = !collapses || partner_code % 2;
  a->absorbs[vert] = collapses && partner_code % 2;
  a->partners[vert] =
      collapses ? mp_vert_with_id(&a->ids, a->ghosts, partner_code / 2) : MP_NO_PARTNER;
}

typedef struct {
  mp_one_rings one_rings;
  mp_collapse_limits limits;
  const mp_lid *collapse_to_kept, *partners;
  const int64_t *error_bits;
  mp_edge_point *sources;
  mp_gid *removed_to_kept;
} mp_absorb_removed_args;

// The survivor's rank plans the collapse again, as its proposer did.
MP_KERNEL(mp_absorb_removed, at) {
  const mp_one_rings *one_rings = &a->one_rings;
  const mp_lid kept = a->collapse_to_kept[at], removed = a->partners[kept];
  const bool removed_proposed = one_rings->classes[removed] != MP_INTERIOR_VERTEX ||
                                one_rings->ids[removed] < one_rings->ids[kept];
  const mp_collapse collapse = mp_plan_collapse(
      one_rings, &a->limits, removed_proposed ? removed : kept, removed_proposed ? kept : removed);
  one_rings->errors[kept] = mp_real_of((uint64_t)a->error_bits[kept]);
  one_rings->quadrics[kept] = mp_quadric_merge(
      &one_rings->quadrics[kept], mp_vec_sub(collapse.point, mp_vec_at(one_rings->points, kept)),
      &one_rings->quadrics[removed],
      mp_vec_sub(collapse.point, mp_vec_at(one_rings->points, removed)));
  mp_vec_put(one_rings->points, kept, collapse.point);
  const mp_edge_point source = {kept, removed, collapse.part};
  a->sources[at] = source;
  a->removed_to_kept[2 * at] = one_rings->ids[removed];
  a->removed_to_kept[2 * at + 1] = one_rings->ids[kept];
}

typedef struct {
  const mp_gid *removed_to_kept;
  mp_gid *gone, *kept_ids;
} mp_unzip_pairs_args;

MP_KERNEL(mp_unzip_pairs, at) {
  a->gone[at] = a->removed_to_kept[2 * at];
  a->kept_ids[at] = a->removed_to_kept[2 * at + 1];
}
