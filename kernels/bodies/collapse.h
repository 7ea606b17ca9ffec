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

typedef enum { MP_WITHDRAWN, MP_STANDING, MP_CHOSEN } mp_standing;

typedef struct {
  int64_t key; // The lower wins. No two are equal.
  mp_lid victim, survivor;
  int32_t triangles;
  int32_t standing;
} mp_proposal;

typedef struct {
  mp_fans fans;
  mp_collapse_limits limits;
  mp_admission admission;
  const mp_lid *proposal_to_vert;
  mp_level *levels;
  mp_proposal *proposals;
} mp_propose_args;

// The cheapest admitted collapse that is allowed.
MP_KERNEL(mp_propose, at) {
  const mp_fans *fans = &a->fans;
  const mp_lid vert = a->proposal_to_vert[at];
  const int blades = mp_ragged_length(&fans->layout, vert);
  mp_level *levels = a->levels + fans->layout.offsets[vert];
  mp_proposal proposal = {0, 0, 0, 0, MP_WITHDRAWN};
  for (int blade = 0; blades > MP_MOST_BLADES && blade < blades; blade++)
    levels[blade] = MP_BLOCKED;
  while (proposal.standing == MP_WITHDRAWN) {
    int best = 0;
    for (int blade = 1; blade < blades; blade++)
      best = levels[blade] < levels[best] ? blade : best;
    if (levels[best] > a->admission.level)
      break;
    const mp_collapse collapse =
        mp_plan_collapse(fans, &a->limits, vert, mp_fan_begin(fans, vert)[best].next);
    if (!mp_collapse_is_allowed(fans, &a->limits, &collapse)) {
      levels[best] = MP_BLOCKED;
      continue;
    }
    const int octaves_below = (a->admission.level - levels[best]) / MP_LEVELS_AN_OCTAVE;
    mp_lid wings[MP_MOST_SHEETS];
    proposal.key = (int64_t)(255 - MP_MIN(octaves_below, 254)) << MP_KEY_ID_BITS |
                   mp_shuffle_id(fans->ids[vert], a->admission.pass);
    proposal.victim = collapse.victim;
    proposal.survivor = collapse.survivor;
    proposal.triangles = mp_find_wings(fans, collapse.victim, collapse.survivor, wings);
    proposal.standing = MP_STANDING;
  }
  a->proposals[at] = proposal;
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
  if (claims[proposal->victim] == MP_LOCKED || claims[proposal->survivor] == MP_LOCKED) {
    proposal->standing = MP_WITHDRAWN;
    return;
  }
  mp_atomic_lower(&claims[proposal->victim], mp_claim_of(&a->contest, proposal));
  mp_atomic_lower(&claims[proposal->survivor], mp_claim_of(&a->contest, proposal));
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
} mp_choose_leaders_args;

// Each end is among the other's neighbours, so the ends' own claims are compared too.
MP_KERNEL(mp_choose_leaders, at) {
  mp_proposal *proposal = &a->contest.proposals[at];
  const int64_t claim = mp_claim_of(&a->contest, proposal);
  if (proposal->standing == MP_STANDING && a->contest.claims[proposal->victim] == claim &&
      mp_leads_round(&a->contest, proposal->victim, claim) &&
      mp_leads_round(&a->contest, proposal->survivor, claim))
    proposal->standing = MP_CHOSEN + a->contest.round;
}

typedef struct {
  mp_contest contest;
} mp_lock_neighbours_args;

// No two chosen collapses are neighbours, but they may lock one vertex, with the same value.
MP_KERNEL(mp_lock_neighbours, at) {
  const mp_fans *fans = &a->contest.fans;
  const mp_proposal *proposal = &a->contest.proposals[at];
  for (int end = 0; end < 2 && proposal->standing == MP_CHOSEN + a->contest.round; end++) {
    const mp_lid vert = end ? proposal->victim : proposal->survivor;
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
} mp_seal_fates_args;

MP_KERNEL(mp_seal_fates, at) {
  const mp_proposal *proposal = &a->proposals[at];
  if (proposal->standing < MP_CHOSEN || proposal->key > a->last_key)
    return;
  a->fates[proposal->victim] = 2 * mp_vert_id(&a->ids, proposal->survivor);
  a->fates[proposal->survivor] = 2 * mp_vert_id(&a->ids, proposal->victim) + 1;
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
  a->partners[vert] = MP_NO_PARTNER;
  if (!collapses)
    return;
  const mp_gid id = fate / 2;
  if (id >= a->ids.first && id < a->ids.first + a->ids.owned) {
    a->partners[vert] = (mp_lid)(id - a->ids.first);
    return;
  }
  const int64_t after = mp_upper_bound(a->ids.ghost_ids, a->ghosts, id);
  a->partners[vert] =
      after > 0 && a->ids.ghost_ids[after - 1] == id ? a->ids.owned + (mp_lid)after - 1 : INT32_MAX;
}

typedef struct {
  const mp_lid *partners, *origins;
  const int32_t *stays;
  const mp_gid *ids;
  mp_gid *origin_to_heir;
} mp_name_heirs_args;

MP_KERNEL(mp_name_heirs, vert) {
  if (!a->stays[vert])
    a->origin_to_heir[a->origins[vert]] = a->ids[a->partners[vert]];
}

typedef struct {
  mp_fans fans;
  mp_collapse_limits limits;
  const mp_lid *collapse_to_survivor, *partners;
  mp_edge_point *sources;
} mp_absorb_victims_args;

// It reads only the ends and their neighbours, which no other collapse changes.
MP_KERNEL(mp_absorb_victims, at) {
  const mp_fans *fans = &a->fans;
  const mp_lid survivor = a->collapse_to_survivor[at], victim = a->partners[survivor];
  const bool victim_spoke =
      fans->holds[victim] != MP_OFF_LINES || fans->ids[victim] < fans->ids[survivor];
  const mp_collapse collapse = mp_plan_collapse(fans, &a->limits, victim_spoke ? victim : survivor,
                                                victim_spoke ? survivor : victim);
  if (fans->errors) {
    const mp_collapse_effect effect = mp_effect_of(fans, &a->limits, &collapse);
    fans->errors[survivor] = mp_error_after(fans, &collapse, &effect);
  }
  fans->quadrics[survivor] = mp_quadric_merge(
      &fans->quadrics[survivor], mp_sub(collapse.point, mp_vec_at(fans->points, survivor)),
      &fans->quadrics[victim], mp_sub(collapse.point, mp_vec_at(fans->points, victim)));
  mp_vec_put(fans->points, survivor, collapse.point);
  const mp_edge_point source = {survivor, victim, collapse.part};
  a->sources[at] = source;
}

typedef struct {
  const char *rows;
  const mp_lid *origins;
  size_t row_bytes;
  char *origin_rows;
} mp_scatter_rows_args;

MP_KERNEL(mp_scatter_rows, row) {
  memcpy(a->origin_rows + (size_t)a->origins[row] * a->row_bytes,
         a->rows + (size_t)row * a->row_bytes, a->row_bytes);
}

typedef struct {
  const double *values;
} mp_largest_value_args;

// The bits of the largest, of values that are not negative.
MP_REDUCER(mp_largest_value, MP_GREATEST, at) {
  return mp_bits_of(a->values[at]);
}
