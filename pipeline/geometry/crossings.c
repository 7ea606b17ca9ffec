#include "pipeline/geometry/crossings.h"

#include "kernels/array/hilbert.h"
#include "pipeline/geometry/visits.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

mp_lid *mp_order_faces(const mp_lid *corners, const double *points, mp_lid count) {
  enum { LONGEST_TIE = 16 };
  MP_SCRATCH double *centres = MP_NEW(double, 3 * (int64_t)count);
  MP_LAUNCH(mp_centre_faces, count, corners, points, centres);
  return mp_hilbert_order(centres, count, mp_hilbert_levels(count), LONGEST_TIE).sorted_to_old;
}

static void search_other_ranks(mp_search_crossings_args search, MP_TAKES mp_visits visits) {
  mp_guest_face *copies = MP_NEW(mp_guest_face, visits.copies.new_rows);
  MP_LAUNCH(mp_pack_faces, visits.copies.new_rows, search.faces, visits.copies.new_to_old, copies);
  MP_SCRATCH mp_guest_face *guests = mp_visits_move(&visits, copies, sizeof *copies);
  MP_SCRATCH int32_t *guest_flags = MP_NEW_ZEROED(int32_t, visits.route.arrived);
  search.guests = guests;
  search.guest_flags = guest_flags;
  search.looks_ahead = false;
  mp_search_crossings(visits.route.arrived, search);
  mp_visits_return_flags(&visits, guest_flags, search.flags);
  mp_visits_free(&visits);
}

static void raise_flags(mp_search_crossings_args search, mp_lid count, bool askers_are_there) {
  MP_SCRATCH mp_box *boxes = MP_NEW(mp_box, count);
  const uint64_t askers = MP_LAUNCH(mp_bound_faces, count, search.faces, boxes);
  mp_spread_tree tree =
      mp_spread_tree_create(mp_box_tree_create(boxes, search.faces.states, count), true);
  const mp_visits visits =
      mp_visits_plan_some(&tree, boxes, count, search.faces.states, MP_FACE_ASKS);
  MP_FREE(boxes);
  search.tree = tree.own;
  search.looks_ahead = askers_are_there && 2 * askers > (uint64_t)count;
  mp_search_crossings(count, search);
  search_other_ranks(search, visits);
  mp_spread_tree_free(&tree);
}

// Each face stops at the first that it crosses, so a mesh where all cross takes no longer. One such
// search flags at least one face of each pair, and a second flags the rest.
int32_t *mp_find_crossings(mp_lid *corners, mp_placement verts, mp_lid count) {
  MP_SCRATCH uint8_t *states = MP_NEW(uint8_t, count);
  mp_fill(states, MP_FACE_IS_THERE | MP_FACE_ASKS, (size_t)count);
  const mp_search_crossings_args search = {
      {corners, states, .now = verts}, .least = MP_CROSSED, .flags = MP_NEW_ZEROED(int32_t, count)};
  raise_flags(search, count, true);
  if (mp_count_flags(search.flags, count) > 0) {
    MP_LAUNCH(mp_ask_unflagged, count, search.flags, states);
    raise_flags(search, count, false);
  }
  return search.flags;
}

int32_t *mp_find_new_crossings(const mp_faces *faces, mp_lid count) {
  const mp_search_crossings_args search = {*faces, .finds_news = true,
                                           .least = faces->before.points ? MP_NARROW : MP_FOLDED,
                                           .flags = MP_NEW_ZEROED(int32_t, count)};
  raise_flags(search, count, true);
  return search.flags;
}
