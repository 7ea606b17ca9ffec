// A pass of collapses: score the edges, let each vertex propose a cheap one, and choose proposals
// that are apart. Two conflict if any of their ends coincide or are neighbours.
#pragma once

#include "kernels/bodies/blend.h"
#include "kernels/bodies/fans.h"
#include "kernels/bodies/groups.h"

typedef struct {
  mp_fans fans;
  mp_collapse_limits limits;
  mp_level *levels, *best_levels;
  uint64_t sample_mask, pass;
  int32_t *histogram;
} mp_score_edges_args;

MP_KERNEL(mp_score_edges, vert) {
  const mp_fans *fans = &a->fans;
  mp_level best = MP_STALE;
  const mp_off end = fans->layout.offsets[vert + 1];
  for (mp_off at = fans->layout.offsets[vert];; at++) {
    // A loop of its own for the search lets a GPU's threads score their edges side by side.
    for (; at < end; at++) {
      if (a->levels[at] == MP_STALE && mp_blade_proposes(fans, (mp_lid)vert, fans->blades[at]))
        break;
      a->levels[at] = a->levels[at] == MP_STALE ? (mp_level)MP_NEVER : a->levels[at];
      best = MP_MIN(best, a->levels[at]);
    }
    if (at == end)
      break;
    const double cost =
        mp_plan_collapse(fans, &a->limits, (mp_lid)vert, fans->blades[at].next).cost;
    a->levels[at] =
        (mp_level)(cost < (double)INFINITY ? mp_bits_of(cost) >> 49 : (uint64_t)MP_NEVER);
    best = MP_MIN(best, a->levels[at]);
  }
  a->best_levels[vert] = best;
  if (best < MP_LEVELS &&
      (mp_hash((uint64_t)fans->ids[vert] + (a->pass << 40)) & a->sample_mask) == 0)
    mp_atomic_add(&a->histogram[best], 1);
}

typedef struct {
  mp_level *levels;
} mp_unblock_edges_args;

MP_KERNEL(mp_unblock_edges, at) {
  a->levels[at] = a->levels[at] == MP_BLOCKED ? (mp_level)MP_STALE : a->levels[at];
}

typedef struct {
  mp_fans fans;
  mp_collapse_limits limits;
  int64_t *counts;
} mp_count_obstacles_args;

MP_KERNEL(mp_count_obstacles, vert) {
  const mp_fans *fans = &a->fans;
  for (const mp_blade *blade = mp_fan_begin(fans, (mp_lid)vert);
       blade < mp_fan_end(fans, (mp_lid)vert); blade++) {
    if (!mp_blade_proposes(fans, (mp_lid)vert, *blade))
      continue;
    const mp_collapse collapse = mp_plan_collapse(fans, &a->limits, (mp_lid)vert, blade->next);
    double error;
    mp_atomic_add_wide(&a->counts[collapse.cost < (double)INFINITY
                                      ? mp_obstacle_to(fans, &a->limits, &collapse, &error)
                                      : MP_TOO_LONG],
                       1);
  }
}

// Admits all levels below one, and a share of that one: a regular mesh may have no other.
typedef struct {
  mp_level level;
  uint32_t share; // Of 2^16.
  uint64_t pass;
} mp_admission;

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
  const mp_level *best_levels;
  const mp_gid *ids;
  mp_admission admission;
  int32_t *is_admitted;
} mp_admit_verts_args;

MP_KERNEL(mp_admit_verts, vert) {
  const mp_level level = a->best_levels[vert];
  a->is_admitted[vert] =
      level == a->admission.level
          ? (mp_shuffle_id(a->ids[vert], a->admission.pass) & 0xffff) < a->admission.share
          : level < a->admission.level;
}

enum { MP_WITHDRAWN, MP_STANDING, MP_CHOSEN };

typedef struct {
  int64_t key;    // The lower wins. No two are equal.
  mp_lid ends[2]; // The proposer first; once it is vetted, the victim.
  int16_t blade;
  int8_t triangles, standing;
  double error;
} mp_proposal;

typedef struct {
  mp_fans fans;
  mp_collapse_limits limits;
  mp_admission admission;
  const mp_lid *proposal_to_vert;
  bool vets; // Pays only while many are refused. Otherwise just the chosen ones are vetted.
  mp_level *levels;
  mp_proposal *proposals;
} mp_propose_args;

// Each proposes its cheapest collapse. Counts those that it refused first.
MP_REDUCER(mp_propose, MP_SUM, at) {
  const mp_fans *fans = &a->fans;
  const mp_lid vert = a->proposal_to_vert[at];
  const int blades = mp_ragged_length(&fans->layout, vert);
  mp_level *levels = a->levels + fans->layout.offsets[vert];
  mp_proposal proposal = {0, {vert, vert}, 0, 0, MP_WITHDRAWN, 0};
  uint64_t refused = 0;
  for (int blade = 0; blades > MP_MOST_BLADES && blade < blades; blade++)
    levels[blade] = MP_BLOCKED;
  while (proposal.standing == MP_WITHDRAWN) {
    int best = 0;
    for (int blade = 1; blade < blades; blade++)
      best = levels[blade] < levels[best] ? blade : best;
    if (levels[best] > a->admission.level)
      break;
    proposal.ends[1] = mp_fan_begin(fans, vert)[best].next;
    if (a->vets) {
      const mp_collapse collapse = mp_plan_collapse(fans, &a->limits, vert, proposal.ends[1]);
      if (mp_obstacle_to(fans, &a->limits, &collapse, &proposal.error) != MP_NO_OBSTACLE) {
        levels[best] = MP_BLOCKED;
        refused++;
        continue;
      }
    }
    const int octaves_below = (a->admission.level - levels[best]) / MP_LEVELS_AN_OCTAVE;
    proposal.key = (int64_t)(255 - MP_MIN(octaves_below, 254)) << MP_KEY_ID_BITS |
                   mp_shuffle_id(fans->ids[vert], a->admission.pass);
    proposal.blade = (int16_t)best;
    proposal.standing = MP_STANDING;
  }
  a->proposals[at] = proposal;
  return refused;
}

// A vertex's claim is the lowest key of the proposals that end at it. Each round's keys are below
// the last one's, so that no claim needs clearing.
enum { MP_CHOOSING_ROUNDS = 3, MP_LOCKED = 0 };

typedef struct {
  mp_fans fans;
  mp_proposal *proposals;
  int64_t *claims;
  int round;
} mp_contest;

MP_INLINE int64_t mp_claim_of(const mp_contest *contest, const mp_proposal *proposal) {
  return (int64_t)(MP_CHOOSING_ROUNDS - contest->round) << MP_KEY_BITS | proposal->key;
}

typedef struct {
  mp_contest contest;
} mp_claim_ends_args;

MP_KERNEL(mp_claim_ends, at) {
  mp_proposal *proposal = &a->contest.proposals[at];
  int64_t *claims = a->contest.claims;
  if (proposal->standing != MP_STANDING)
    return;
  if (claims[proposal->ends[0]] == MP_LOCKED || claims[proposal->ends[1]] == MP_LOCKED) {
    proposal->standing = MP_WITHDRAWN;
    return;
  }
  mp_atomic_lower(&claims[proposal->ends[0]], mp_claim_of(&a->contest, proposal));
  mp_atomic_lower(&claims[proposal->ends[1]], mp_claim_of(&a->contest, proposal));
}

MP_INLINE bool mp_leads_round(const mp_contest *contest, mp_lid vert, int64_t claim) {
  for (const mp_blade *blade = mp_fan_begin(&contest->fans, vert);
       blade < mp_fan_end(&contest->fans, vert); blade++) {
    const int64_t next = contest->claims[blade->next], last = contest->claims[blade->last];
    if (((next < claim) & (next != MP_LOCKED)) | ((last < claim) & (last != MP_LOCKED)))
      return false;
  }
  return true;
}

typedef struct {
  mp_contest contest;
  mp_collapse_limits limits;
  mp_level *levels;
} mp_choose_leaders_args;

// Each end is among the other's neighbours, so the ends' own claims are compared too. Counts the
// leaders that are refused.
MP_REDUCER(mp_choose_leaders, MP_SUM, at) {
  const mp_fans *fans = &a->contest.fans;
  mp_proposal *proposal = &a->contest.proposals[at];
  const mp_lid vert = proposal->ends[0], other = proposal->ends[1];
  const int64_t claim = mp_claim_of(&a->contest, proposal);
  if (proposal->standing != MP_STANDING || a->contest.claims[vert] != claim ||
      !mp_leads_round(&a->contest, vert, claim) || !mp_leads_round(&a->contest, other, claim))
    return 0;
  const mp_collapse collapse = mp_plan_collapse(fans, &a->limits, vert, other);
  if (mp_obstacle_to(fans, &a->limits, &collapse, &proposal->error) != MP_NO_OBSTACLE) {
    a->levels[fans->layout.offsets[vert] + proposal->blade] = MP_BLOCKED;
    proposal->standing = MP_WITHDRAWN;
    return 1;
  }
  mp_lid wings[MP_MOST_SHEETS];
  proposal->triangles = (int8_t)mp_find_wings(fans, vert, other, wings);
  proposal->ends[0] = collapse.victim;
  proposal->ends[1] = collapse.survivor;
  proposal->standing = (int8_t)(MP_CHOSEN + a->contest.round);
  return 0;
}

typedef struct {
  mp_contest contest;
} mp_lock_neighbours_args;

// No two chosen collapses are neighbours, but they may lock one vertex, with the same value.
MP_KERNEL(mp_lock_neighbours, at) {
  const mp_fans *fans = &a->contest.fans;
  const mp_proposal *proposal = &a->contest.proposals[at];
  for (int end = 0; end < 2 && proposal->standing == MP_CHOSEN + a->contest.round; end++) {
    const mp_lid vert = proposal->ends[end];
    for (const mp_blade *blade = mp_fan_begin(fans, vert); blade < mp_fan_end(fans, vert);
         blade++) {
      mp_atomic_clear(&a->contest.claims[blade->next]);
      mp_atomic_clear(&a->contest.claims[blade->last]);
    }
  }
}

typedef struct {
  const mp_proposal *proposals;
  int64_t last_key;
} mp_count_doomed_triangles_args;

MP_REDUCER(mp_count_doomed_triangles, MP_SUM, at) {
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
  int64_t *fates;
  int64_t *error_bits; // Of the survivors.
} mp_seal_fates_args;

MP_KERNEL(mp_seal_fates, at) {
  const mp_proposal *proposal = &a->proposals[at];
  if (proposal->standing < MP_CHOSEN || proposal->key > a->last_key)
    return;
  a->fates[proposal->ends[0]] = 2 * mp_vert_id(&a->ids, proposal->ends[1]);
  a->fates[proposal->ends[1]] = 2 * mp_vert_id(&a->ids, proposal->ends[0]) + 1;
  a->error_bits[proposal->ends[1]] = (int64_t)mp_bits_of(proposal->error);
}

enum { MP_NO_PARTNER = -1 };

typedef struct {
  const int64_t *fates;
  mp_vert_ids ids;
  mp_lid ghosts;
  mp_lid *partners;
  int32_t *stays, *absorbs;
} mp_read_fates_args;

// A far ghost's partner may be on no list here. It then stands as a vertex that no blade names.
MP_KERNEL(mp_read_fates, vert) {
  const int64_t fate = a->fates[vert];
  const bool collapses = fate != MP_HIGHEST;
  a->stays[vert] = !collapses || fate % 2;
  a->absorbs[vert] = collapses && fate % 2;
  a->partners[vert] = collapses ? mp_vert_with_id(&a->ids, a->ghosts, fate / 2) : MP_NO_PARTNER;
}

typedef struct {
  mp_fans fans;
  mp_collapse_limits limits;
  const mp_lid *collapse_to_survivor, *partners;
  const int64_t *error_bits;
  mp_edge_point *sources;
  mp_gid *successions;
} mp_absorb_victims_args;

// The survivor's rank plans the collapse again, as its proposer did.
MP_KERNEL(mp_absorb_victims, at) {
  const mp_fans *fans = &a->fans;
  const mp_lid survivor = a->collapse_to_survivor[at], victim = a->partners[survivor];
  const bool victim_spoke =
      fans->holds[victim] != MP_OFF_LINES || fans->ids[victim] < fans->ids[survivor];
  const mp_collapse collapse = mp_plan_collapse(fans, &a->limits, victim_spoke ? victim : survivor,
                                                victim_spoke ? survivor : victim);
  fans->errors[survivor] = mp_real_of((uint64_t)a->error_bits[survivor]);
  fans->quadrics[survivor] = mp_quadric_merge(
      &fans->quadrics[survivor], mp_sub(collapse.point, mp_vec_at(fans->points, survivor)),
      &fans->quadrics[victim], mp_sub(collapse.point, mp_vec_at(fans->points, victim)));
  mp_vec_put(fans->points, survivor, collapse.point);
  const mp_edge_point source = {survivor, victim, collapse.part};
  a->sources[at] = source;
  a->successions[2 * at] = fans->ids[victim];
  a->successions[2 * at + 1] = fans->ids[survivor];
}

typedef struct {
  const mp_gid *successions;
  mp_gid *gone, *takers;
} mp_split_successions_args;

MP_KERNEL(mp_split_successions, at) {
  a->gone[at] = a->successions[2 * at];
  a->takers[at] = a->successions[2 * at + 1];
}
