// Collapses on periodic rims and on seams. The vertices of an orbit go together, each into the
// image of the same neighbour, or none goes.
#pragma once

#include "kernels/adapt/collapse_kernels.h"

enum { MP_NO_ORBIT = -1 };

typedef struct {
  const mp_gid *orbits;
  const uint8_t *classes;
  int32_t *pins;
} mp_pin_off_rims_args;

// Pins the periodic vertices that are not on a ridge, as their collapses would move the kept
// vertex.
MP_KERNEL(mp_pin_off_rims, vert) {
  a->pins[vert] = a->orbits[vert] != MP_NO_ORBIT && a->classes[vert] != MP_RIDGE_VERTEX;
}

typedef struct {
  const mp_gid *orbits;
  const uint8_t *classes;
  const mp_proposal *proposals; // If given, the rows are theirs, and only these are flagged.
  int32_t *flags;
} mp_flag_periodic_ridges_args;

MP_KERNEL(mp_flag_periodic_ridges, row) {
  const int64_t vert = a->proposals ? a->proposals[row].ends[0] : row;
  const bool is_periodic = a->orbits[vert] != MP_NO_ORBIT && a->classes[vert] == MP_RIDGE_VERTEX;
  a->flags[row] = is_periodic || (!a->proposals && a->flags[row]);
}

// The proposals of the periodic ridge vertices.
typedef struct {
  mp_one_rings rings;
  const mp_gid *orbits;
  mp_cost_bin *cost_bins;
  mp_proposal *proposals;
  const mp_lid *member_to_proposal, *member_to_vert, *member_to_orbit;
} mp_rim_proposals;

MP_INLINE mp_proposal *mp_proposal_of(const mp_rim_proposals *rim, int64_t member) {
  return &rim->proposals[rim->member_to_proposal[member]];
}

// The key of a member's proposal to remove itself, if that is what it proposes.
MP_INLINE int64_t mp_wish_of(const mp_rim_proposals *rim, int64_t member) {
  const mp_proposal *proposal = mp_proposal_of(rim, member);
  if (proposal->state != MP_CONTENDING)
    return MP_HIGHEST;
  const mp_link_edge link =
      mp_one_ring_begin(&rim->rings, rim->member_to_vert[member])[proposal->link];
  return link.next == link.last ? proposal->key : MP_HIGHEST;
}

typedef struct {
  mp_rim_proposals rim;
  const int64_t *best_wishes; // NULL in a first pass, which lists the wishes' keys.
  int64_t *listed;
} mp_list_wishes_args;

// In a second pass, the member with its orbit's best wish lists the orbit that it would go into.
MP_KERNEL(mp_list_wishes, member) {
  const int64_t wish = mp_wish_of(&a->rim, member);
  const bool is_best = a->best_wishes && wish != MP_HIGHEST &&
                       wish == a->best_wishes[a->rim.member_to_orbit[member]];
  a->listed[member] = !a->best_wishes ? wish
                      : is_best       ? a->rim.orbits[mp_proposal_of(&a->rim, member)->ends[1]]
                                      : 0;
}

enum { MP_OWN_ID_BITS = 40 };

typedef struct {
  mp_rim_proposals rim;
  mp_collapse_limits limits;
  const int64_t *best_wishes, *targets;
  int64_t *objects;
} mp_follow_wishes_args;

// Each member proposes its orbit's wish, ahead of all other proposals, or objects to it.
MP_KERNEL(mp_follow_wishes, member) {
  const mp_one_rings *rings = &a->rim.rings;
  const mp_lid vert = a->rim.member_to_vert[member];
  const int64_t wish = a->best_wishes[a->rim.member_to_orbit[member]];
  mp_proposal *proposal = mp_proposal_of(&a->rim, member);
  a->objects[member] = 0;
  if (wish == MP_HIGHEST)
    return;
  const mp_link_edge *links = mp_one_ring_begin(rings, vert);
  const bool is_own_wish = mp_wish_of(&a->rim, member) == wish;
  int found = 0;
  for (int link = 0; link < mp_ragged_length(&rings->layout, vert); link++)
    if (links[link].next == links[link].last &&
        a->rim.orbits[links[link].next] == a->targets[member] && !found++ && !is_own_wish)
      proposal->link = (int16_t)link;
  proposal->ends[1] = links[proposal->link].next;
  proposal->key = (wish & 0xff) << MP_OWN_ID_BITS | rings->ids[vert];
  proposal->state = (int8_t)(found > 0 ? MP_CONTENDING : MP_WITHDRAWN);
  const mp_collapse collapse = mp_plan_collapse(rings, &a->limits, vert, proposal->ends[1]);
  a->objects[member] =
      found != 1 || a->targets[member] == MP_NO_ORBIT || !(collapse.cost < (double)INFINITY) ||
      mp_obstacle_to(rings, &a->limits, &collapse, &proposal->error) != MP_NO_OBSTACLE;
}

typedef struct {
  mp_rim_proposals rim;
  int64_t *objects;
} mp_flag_unchosen_args;

MP_KERNEL(mp_flag_unchosen, member) {
  a->objects[member] = mp_proposal_of(&a->rim, member)->state < MP_CHOSEN;
}

typedef struct {
  mp_rim_proposals rim;
  const int64_t *best_wishes, *objections;
  bool is_final;
} mp_settle_wishes_args;

// Blocks a collapse that any member objects to. One that is final gets one key, so that the end of
// the last pass cannot come between its members.
MP_KERNEL(mp_settle_wishes, member) {
  const int64_t wish = a->best_wishes[a->rim.member_to_orbit[member]];
  mp_proposal *proposal = mp_proposal_of(&a->rim, member);
  if (wish == MP_HIGHEST || proposal->state == MP_WITHDRAWN)
    return;
  if (a->objections[member] > 0) {
    a->rim.cost_bins[a->rim.rings.layout.offsets[a->rim.member_to_vert[member]] + proposal->link] =
        MP_BLOCKED;
    proposal->state = MP_WITHDRAWN;
    proposal->refusals++;
  } else if (a->is_final) {
    proposal->key = wish & (((int64_t)1 << MP_KEY_ID_BITS) - 1);
  }
}

typedef struct {
  const mp_proposal *proposals;
  const mp_lid *member_to_proposal;
  mp_lid *member_to_vert;
} mp_list_proposers_args;

MP_KERNEL(mp_list_proposers, member) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every member has a proposal.
  a->member_to_vert[member] = a->proposals[a->member_to_proposal[member]].ends[0];
}
