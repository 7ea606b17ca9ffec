// A change on a periodic side is made at all its images, or at none. In each orbit one vertex
// leads: the others look for its change in their own stars, by its shape, and judge it there.
#pragma once

#include "kernels/geometry/orbits_kernels.h"
#include "kernels/remesh/select_kernels.h"

typedef struct {
  mp_image_queries queries;
  const mp_lid *asked, *point_to_vert;
  const int32_t *matches;
  int32_t *directions; // Of each own vertex.
} mp_note_directions_args;

MP_KERNEL(mp_note_directions, at) {
  if (a->matches[at])
    mp_atomic_add(&a->directions[a->point_to_vert[a->asked[at] / a->queries.directions]],
                  1 << mp_direction_of(&a->queries, a->asked[at]));
}

typedef struct {
  const mp_lid *member_to_vert, *member_to_orbit;
  const mp_gid *least_ids;
  const int32_t *directions;
  mp_vertex *verts;
} mp_name_orbits_args;

MP_KERNEL(mp_name_orbits, member) {
  const mp_lid vert = a->member_to_vert[member];
  a->verts[vert].orbit = mp_hash((uint64_t)a->least_ids[a->member_to_orbit[member]]);
  a->verts[vert].images = (uint16_t)a->directions[vert];
}

typedef struct {
  const mp_vertex *verts;
  int32_t *has_images;
} mp_flag_periodic_verts_args;

MP_KERNEL(mp_flag_periodic_verts, vert) {
  a->has_images[vert] = a->verts[vert].images != 0;
}

typedef struct {
  const mp_vertex *verts;
  const mp_lid *member_to_vert;
  uint64_t *orbits;
} mp_list_orbit_names_args;

MP_KERNEL(mp_list_orbit_names, member) {
  a->orbits[member] = a->verts[a->member_to_vert[member]].orbit;
}

// A leader's change, as offsets in its periodic frame.
typedef struct {
  mp_vec to_end, to_apex;
  double needed, urgency;
} mp_lead;

typedef struct {
  mp_remesh_view view;
  mp_change_kind kind;
  mp_periodicity periodicity;
  double tolerance;
  const mp_lid *member_to_vert, *member_to_orbit;
  mp_cavity_proposal *proposals;
  int32_t *is_claimant;
  int64_t *bids;             // Of the members. The lowest leads.
  const int64_t *least_bids; // This and the next, of the orbits.
  mp_lead *leads;
  int32_t *takes_part; // Of the members.
} mp_tying;

#define MP_NO_BID ((int64_t)1 << 62)

typedef struct {
  mp_tying tying;
} mp_bid_to_lead_args, mp_publish_leads_args;

// The member with the least freedom goes first.
MP_KERNEL(mp_bid_to_lead, member) {
  const mp_tying *t = &a->tying;
  const mp_lid vert = t->member_to_vert[member];
  const mp_cavity_proposal *proposal = &t->proposals[vert];
  const mp_vertex *vertex = &t->view.complex.verts[vert];
  const bool bids = t->is_claimant[vert] && proposal->verdict != MP_REFUSED &&
                    mp_images_of_change(&t->view.complex, vert, proposal->end);
  t->bids[member] =
      bids ? (int64_t)((uint64_t)vertex->stratum << 60 | (uint64_t)(63 - proposal->urgency) << 54 |
                       mp_hash_pair((uint64_t)vertex->id, t->view.rules.salt) >> 10)
           : MP_NO_BID;
}

MP_INLINE bool mp_leads(const mp_tying *t, int64_t member) {
  return t->bids[member] != MP_NO_BID &&
         t->bids[member] == t->least_bids[t->member_to_orbit[member]];
}

MP_KERNEL(mp_publish_leads, member) {
  const mp_tying *t = &a->tying;
  if (!mp_leads(t, member))
    return;
  const mp_cavity_proposal *proposal = &t->proposals[t->member_to_vert[member]];
  const mp_vec point = mp_vec_at(t->view.complex.points, t->member_to_vert[member]);
  const mp_periodic_frame frame = mp_periodic_frame_at(&t->periodicity, point, t->tolerance);
  const mp_lead lead = {
      mp_into_frame(&frame, mp_vec_sub(mp_vec_at(t->view.complex.points, proposal->end), point)),
      mp_into_frame(&frame, mp_vec_sub(proposal->point, point)), proposal->needed,
      (double)proposal->urgency};
  t->leads[t->member_to_orbit[member]] = lead;
}

// The neighbour that is nearest to a point, if it is all but there.
MP_INLINE mp_lid mp_neighbour_at(const mp_complex *complex, mp_lid vert, mp_vec point,
                                 double tolerance) {
  const double offset = mp_vec_norm2(mp_vec_sub(point, mp_vec_at(complex->points, vert)));
  double least = MP_MIN(16 * tolerance * tolerance, 0.01 * offset);
  mp_lid found = MP_NO_VERT;
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, mp_star_of(complex, vert), vert);
  for (mp_lid other; mp_walk_next(complex, &walk, &other);) {
    const double square = mp_vec_norm2(mp_vec_sub(mp_vec_at(complex->points, other), point));
    if (square < least ||
        (square == least && found >= 0 && complex->verts[other].id < complex->verts[found].id)) {
      least = square;
      found = other;
    }
  }
  return found;
}

// Whether a vertex is free to make an image of a change. It may put a new apex onto its own wall.
MP_INLINE bool mp_may_follow(const mp_tying *t, mp_star star, mp_change *change) {
  const mp_complex *complex = &t->view.complex;
  const mp_vertex *vertex = &complex->verts[change->vert];
  const mp_host_stratum in = mp_stratum_at(complex, star, change->end);
  if (t->kind == MP_COLLAPSE)
    return change->apex >= 0 && mp_may_collapse(complex, star, change->vert, change->apex);
  if (t->kind == MP_MOVE ? vertex->is_held || vertex->stratum == 0
                         : mp_edge_is_held(complex, change->vert, change->end, in.dimension))
    return false;
  if (t->kind == MP_SWAP)
    return change->apex >= 0 && in.dimension == 2 &&
           mp_dimensions_joining(complex, star, change->end, change->end, change->apex) >> 2 & 1;
  change->site.point = mp_as_stored(change->site.point, t->view.rules.is_float32);
  mp_vec settled = change->site.point;
  return mp_settle_point(&t->view, in, &settled) &&
         mp_vec_norm(mp_vec_sub(settled, change->site.point)) <= 4 * t->tolerance;
}

MP_INLINE mp_cavity_proposal mp_follow_lead(const mp_tying *t, mp_lid vert, const mp_lead *lead) {
  const mp_complex *complex = &t->view.complex;
  const mp_star star = mp_star_of(complex, vert);
  mp_change change = {vert, vert, MP_NO_VERT, mp_site_of(complex, vert)};
  const mp_vec point = change.site.point;
  const mp_periodic_frame frame = mp_periodic_frame_at(&t->periodicity, point, t->tolerance);
  if (t->kind == MP_SPLIT || t->kind == MP_SWAP)
    change.end = mp_neighbour_at(
        complex, vert, mp_vec_add(point, mp_out_of_frame(&frame, lead->to_end)), t->tolerance);
  if (change.end < 0 || !mp_images_of_change(complex, vert, change.end))
    return mp_no_proposal();
  change.site.point = mp_vec_add(point, mp_out_of_frame(&frame, lead->to_apex));
  if (t->kind == MP_COLLAPSE || t->kind == MP_SWAP)
    change.apex = mp_neighbour_at(complex, vert, change.site.point, t->tolerance);
  if (change.apex >= 0)
    change.site = mp_site_of(complex, change.apex);
  const double before = mp_least_score(complex, star, change.end);
  const double needed = MP_MIN(t->kind == MP_SPLIT ? before / 8 : before, lead->needed);
  const bool is_allowed =
      mp_may_follow(t, star, &change) && mp_score_after(complex, star, &change, needed) > 0 &&
      (t->kind != MP_COLLAPSE ||
       mp_edge_length(complex->metric_width, change.site, mp_site_of(complex, vert)) < 1);
  return mp_propose_change(&change, needed, (int)lead->urgency,
                           is_allowed ? mp_judge_walls(&t->view, star, &change) : MP_REFUSED);
}

// Each image in one direction has a partner in the opposite one, so that these sum to 0.
MP_INLINE uint64_t mp_charge_of(int images) {
  uint64_t charge = 0;
  for (int map = 0; map < MP_MAX_PERIODIC_MAPS; map++)
    charge += mp_hash((uint64_t)map) *
              (uint64_t)((images >> 2 * map & 1) - (images >> (2 * map + 1) & 1));
  return charge;
}

typedef struct {
  mp_tying tying;
  int64_t *objections; // An orbit goes ahead if they sum to 0.
} mp_follow_leads_args, mp_drop_disputed_args;

MP_KERNEL(mp_follow_leads, member) {
  const mp_tying *t = &a->tying;
  const mp_lid vert = t->member_to_vert[member], orbit = t->member_to_orbit[member];
  a->objections[member] = 0;
  t->takes_part[member] = 0;
  if (t->least_bids[orbit] == MP_NO_BID)
    return;
  const mp_cavity_proposal proposal =
      mp_leads(t, member) ? t->proposals[vert] : mp_follow_lead(t, vert, &t->leads[orbit]);
  if (proposal.end < 0) { // It lacks the edge, as one on another side may.
    t->is_claimant[vert] &= t->bids[member] == MP_NO_BID;
    return;
  }
  t->proposals[vert] = proposal;
  t->is_claimant[vert] = t->takes_part[member] = 1;
  a->objections[member] =
      (int64_t)(proposal.verdict == MP_REFUSED
                    ? mp_hash(MP_MAX_PERIODIC_MAPS)
                    : mp_charge_of(mp_images_of_change(&t->view.complex, vert, proposal.end)));
}

// Drops the change of an orbit whose summed objections are not 0. Its leader goes to sleep, so that
// the other members have their turn.
MP_KERNEL(mp_drop_disputed, member) {
  const mp_tying *t = &a->tying;
  const mp_lid vert = t->member_to_vert[member];
  if (!t->takes_part[member] || a->objections[member] == 0)
    return;
  t->is_claimant[vert] = t->takes_part[member] = 0;
  if (mp_leads(t, member))
    t->view.complex.verts[vert].awake &= (uint8_t)~(1 << t->kind);
}

typedef struct {
  const mp_lid *member_to_vert;
  const int32_t *takes_part;
  int32_t *flags;
  int64_t *counts;
  bool gives; // The counts are then the orbits'.
} mp_trade_tied_flags_args;

MP_KERNEL(mp_trade_tied_flags, member) {
  int32_t *flag = &a->flags[a->member_to_vert[member]];
  if (!a->gives)
    a->counts[member] = a->takes_part[member] && *flag;
  else if (a->takes_part[member] && a->counts[member] > 0)
    *flag = 1;
}

typedef struct {
  mp_complex complex;
  mp_periodicity periodicity;
  double tolerance;
  const mp_lid *member_to_vert, *member_to_orbit;
  int64_t *keys;
  const int64_t *least_keys;
  double *finest; // A metric for each orbit, in the periodic frame.
} mp_metric_ties;

typedef struct {
  mp_metric_ties ties;
} mp_rank_tied_metrics_args, mp_publish_finest_metrics_args, mp_take_finest_metrics_args;

// The finest metric has the lowest key. A hash of the id replaces the low bits, to break ties.
MP_KERNEL(mp_rank_tied_metrics, member) {
  const mp_complex *complex = &a->ties.complex;
  const mp_lid vert = a->ties.member_to_vert[member];
  const double *metric = mp_site_of(complex, vert).metric;
  const double coarseness = complex->metric_width == MP_SIZE_WIDTH ? metric[0] : 1 / metric[6];
  a->ties.keys[member] = (int64_t)(mp_bits_of(coarseness) >> 41 << 40 |
                                   mp_hash((uint64_t)complex->verts[vert].id) >> 24);
}

MP_KERNEL(mp_publish_finest_metrics, member) {
  const mp_metric_ties *t = &a->ties;
  const mp_lid orbit = t->member_to_orbit[member];
  if (t->keys[member] != t->least_keys[orbit])
    return;
  const mp_site site = mp_site_of(&t->complex, t->member_to_vert[member]);
  double *finest = t->finest + (int64_t)orbit * t->complex.metric_width;
  finest[0] = site.metric[0];
  if (t->complex.metric_width == MP_TENSOR_WIDTH) {
    const mp_tensor own = mp_tensor_at(site.metric);
    const mp_periodic_frame frame = mp_periodic_frame_at(&t->periodicity, site.point, t->tolerance);
    const mp_tensor seen = mp_tensor_in_axes(&own, frame.axes);
    mp_tensor_put(finest, &seen);
  }
}

MP_KERNEL(mp_take_finest_metrics, member) {
  const mp_metric_ties *t = &a->ties;
  const mp_lid vert = t->member_to_vert[member];
  const int width = t->complex.metric_width;
  const double *finest = t->finest + (int64_t)t->member_to_orbit[member] * width;
  const mp_periodic_frame frame =
      mp_periodic_frame_at(&t->periodicity, mp_vec_at(t->complex.points, vert), t->tolerance);
  if (width == MP_SIZE_WIDTH) {
    t->complex.metrics[vert] = finest[0];
  } else if (mp_vec_norm2(frame.axes[0]) > 0) { // On the axis there is no frame.
    const mp_vec back[3] = {mp_into_frame(&frame, mp_axis(0)), mp_into_frame(&frame, mp_axis(1)),
                            mp_into_frame(&frame, mp_axis(2))};
    const mp_tensor seen = mp_tensor_at(finest), own = mp_tensor_in_axes(&seen, back);
    mp_metric_put(t->complex.metrics + (int64_t)vert * width, &own);
  }
}
