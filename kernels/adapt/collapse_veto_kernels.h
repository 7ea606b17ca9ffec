// Trying the chosen collapses out, to find the crossings that they would make. In the trial, both
// ends of an edge move to the new point, and take the kept vertex's name.
#pragma once

#include "kernels/adapt/flat_tets.h"
#include "kernels/adapt/periodic_collapse_kernels.h"
#include "kernels/geometry/crossings_kernels.h"

typedef struct {
  mp_one_rings rings;
  int32_t *counts; // Filled by a first pass. A second is given the next two instead.
  const mp_lid *first_faces;
  mp_lid *corners;
} mp_list_ring_faces_args;

// Each triangle is listed by its corner with the lowest id.
MP_KERNEL(mp_list_ring_faces, vert) {
  const mp_one_rings *rings = &a->rings;
  int32_t count = 0;
  for (const mp_link_edge *link = mp_one_ring_begin(rings, (mp_lid)vert);
       link < mp_one_ring_end(rings, (mp_lid)vert); link++) {
    const bool lists = (link->next != link->last) & (rings->ids[vert] < rings->ids[link->next]) &
                       (rings->ids[vert] < rings->ids[link->last]);
    if (a->corners && lists) {
      mp_lid *out = a->corners + 3 * ((int64_t)a->first_faces[vert] + count);
      out[0] = (mp_lid)vert;
      out[1] = link->next;
      out[2] = link->last;
    }
    count += lists;
  }
  if (a->counts)
    a->counts[vert] = count;
}

typedef struct {
  const mp_gid *ids, *orbits; // The orbits may be NULL.
  mp_gid *names;
} mp_name_ring_verts_args;

MP_KERNEL(mp_name_ring_verts, vert) {
  a->names[vert] =
      a->orbits && a->orbits[vert] != MP_NO_ORBIT ? (mp_gid)MP_SEAM_NAME : a->ids[vert];
}

typedef struct {
  mp_one_rings rings;
  mp_collapse_limits limits;
  const mp_lid *partners;
  const int32_t *stays;
  double *points;
} mp_try_collapses_args;

MP_KERNEL(mp_try_collapses, vert) {
  const mp_lid partner = a->partners[vert], self = (mp_lid)vert;
  mp_vec_put(a->points, vert,
             partner == MP_NO_PARTNER
                 ? mp_vec_at(a->rings.points, vert)
                 : mp_replan_collapse(&a->rings, &a->limits, a->stays[vert] ? self : partner,
                                      a->stays[vert] ? partner : self)
                       .point);
}

// The bits of a vertex's entry in `trials`.
enum { MP_IS_ON_TRIAL = 1, MP_HAS_CHANGED = 2 };

typedef struct {
  mp_placement before;
  const mp_lid *partners;
  const int32_t *stays;
  double *points;
  mp_gid *names;
  uint8_t *trials;
} mp_update_trials_args;

// A vertex is on trial if its collapse makes a difference to it. One whose collapse is withdrawn
// goes back.
MP_KERNEL(mp_update_trials, vert) {
  const bool collapses = a->partners[vert] != MP_NO_PARTNER;
  const mp_vec old = mp_vec_at(a->before.points, vert);
  const bool is_on_trial =
      collapses && (!a->stays[vert] || !mp_vec_equals(mp_vec_at(a->points, vert), old));
  const bool was_on_trial = a->trials[vert] & MP_IS_ON_TRIAL;
  a->trials[vert] = (uint8_t)((is_on_trial ? MP_IS_ON_TRIAL : 0) |
                              (is_on_trial != was_on_trial ? MP_HAS_CHANGED : 0));
  if (was_on_trial && !is_on_trial) {
    mp_vec_put(a->points, vert, old);
    a->names[vert] = a->before.names[vert];
  }
}

typedef struct {
  const mp_gid *old_names;
  const mp_lid *partners;
  const int32_t *stays;
  mp_gid *names;
} mp_take_kept_names_args;

MP_KERNEL(mp_take_kept_names, vert) {
  a->names[vert] = a->old_names[a->stays[vert] ? vert : a->partners[vert]];
}

typedef struct {
  mp_faces faces;
  const mp_lid *partners;
  const uint8_t *trials;
} mp_ask_changed_faces_args;

MP_KERNEL(mp_ask_changed_faces, face) {
  const mp_lid *verts = a->faces.corners + 3 * face;
  const bool is_gone = (a->partners[verts[0]] == verts[1]) | (a->partners[verts[1]] == verts[2]) |
                       (a->partners[verts[2]] == verts[0]);
  const int trials = a->trials[verts[0]] | a->trials[verts[1]] | a->trials[verts[2]];
  a->faces.states[face] =
      (uint8_t)(is_gone ? 0 : MP_FACE_IS_THERE | (trials & MP_HAS_CHANGED ? MP_FACE_ASKS : 0));
}

typedef struct {
  const mp_lid *corners;
  const int32_t *crosses;
  const uint8_t *trials;
  int64_t *verdicts; // Cleared for a vertex whose collapse must not be.
} mp_blame_collapses_args;

MP_KERNEL(mp_blame_collapses, face) {
  for (int64_t corner = 3 * face; a->crosses[face] && corner < 3 * face + 3; corner++)
    if (a->trials[a->corners[corner]] & MP_IS_ON_TRIAL)
      mp_atomic_clear(&a->verdicts[a->corners[corner]]);
}

typedef struct {
  mp_one_rings rings;
  const mp_proposal *proposals;
  const double *points;
  const uint8_t *trials;
  int64_t *verdicts;
} mp_blame_flat_tets_args;

MP_KERNEL(mp_blame_flat_tets, at) {
  const mp_lid removed = a->proposals[at].ends[0], kept = a->proposals[at].ends[1];
  if (a->proposals[at].state < MP_CHOSEN || a->trials[removed] != (MP_IS_ON_TRIAL | MP_HAS_CHANGED))
    return;
  const mp_collapse collapse = {removed, kept, mp_vec_at(a->points, removed), 0, 0};
  if (mp_leaves_a_flat_tet(&a->rings, &collapse))
    mp_atomic_clear(&a->verdicts[removed]);
}

typedef struct {
  mp_one_rings rings;
  const int64_t *verdicts;
  mp_proposal *proposals;
  mp_cost_bin *cost_bins;
} mp_withdraw_blamed_args;

// Withdraws and blocks each chosen collapse that has a blamed end. Counts those.
MP_REDUCER(mp_withdraw_blamed, MP_OP_SUM, at) {
  mp_proposal *proposal = &a->proposals[at];
  const mp_lid removed = proposal->ends[0], kept = proposal->ends[1];
  if (proposal->state < MP_CHOSEN || (a->verdicts[removed] != 0 && a->verdicts[kept] != 0))
    return 0;
  const mp_lid proposer = mp_proposer_of(&a->rings, kept, removed);
  a->cost_bins[a->rings.layout.offsets[proposer] + proposal->link] = MP_BLOCKED;
  proposal->state = MP_WITHDRAWN;
  return 1;
}
