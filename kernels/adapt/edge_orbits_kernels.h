// Edges that are each other's periodic images, or lie on each other. They meet by their midpoints.
#pragma once

#include "kernels/adapt/split_kernels.h"
#include "kernels/array/combine_kernels.h"
#include "kernels/geometry/orbits_kernels.h"

typedef struct {
  mp_edges edges;
  const int32_t *has_image; // For each vertex.
  int32_t *may_have_image;
} mp_flag_side_edges_args;

// Flags the first copy of each edge that has an end with an image. One such end is enough, since a
// split fault's edge may end at its tip, which has no twin.
MP_KERNEL(mp_flag_side_edges, side) {
  mp_lid ends[2];
  mp_ends_of(&a->edges, side, ends);
  a->may_have_image[side] =
      a->edges.side_to_edge[side] == side && (a->has_image[ends[0]] || a->has_image[ends[1]]);
}

typedef struct {
  mp_edges edges;
  const mp_lid *point_to_side;
  mp_side_points middles;
} mp_list_edge_middles_args;

MP_KERNEL(mp_list_edge_middles, point) {
  mp_lid ends[2];
  mp_ends_of(&a->edges, a->point_to_side[point], ends);
  const mp_vec one = mp_vec_at(a->edges.points, ends[0]),
               other = mp_vec_at(a->edges.points, ends[1]);
  mp_vec_put(a->middles.points, point,
             mp_vec_add(mp_vec_scale(0.5, one), mp_vec_scale(0.5, other)));
  a->middles.spacings[point] = mp_vec_norm(mp_vec_sub(one, other)) / 8;
}

enum { MP_PLACE_WORDS = 3 };

typedef struct {
  mp_edges edges;
  const mp_lid *member_to_side, *member_to_orbit;
  int word;
  const int64_t *least_lows; // Of the orbits, for the last word.
  int64_t *offers;
} mp_offer_place_word_args;

// Offers one word of an edge's place. Its orbit takes the least squared length, and the end ids of
// the edge that sorts first.
MP_KERNEL(mp_offer_place_word, member) {
  const mp_edge_place place = mp_edge_order_of(&a->edges, a->member_to_side[member]).place;
  a->offers[member] = a->word == 0   ? (int64_t)mp_bits_of(place.square)
                      : a->word == 1 ? place.low
                      : place.low == a->least_lows[a->member_to_orbit[member]] ? place.high
                                                                               : MP_HIGHEST;
}

typedef struct {
  const mp_lid *member_to_side, *member_to_orbit;
  const int64_t *words[MP_PLACE_WORDS];
  mp_lid *edge_to_shared;
  mp_edge_place *places;
} mp_take_shared_places_args;

MP_KERNEL(mp_take_shared_places, member) {
  const mp_lid orbit = a->member_to_orbit[member];
  const mp_edge_place place = {mp_real_of((uint64_t)a->words[0][orbit]), a->words[1][orbit],
                               a->words[2][orbit]};
  a->places[member] = place;
  a->edge_to_shared[a->member_to_side[member]] = (mp_lid)member;
}

typedef struct {
  const mp_lid *request_to_edge, *edge_to_shared;
  const mp_edge_place *places;
  mp_edge_place *answers;
} mp_answer_places_args;

MP_KERNEL(mp_answer_places, request) {
  const mp_lid shared = a->edge_to_shared[a->request_to_edge[request]];
  const mp_edge_place none = {-1, 0, 0};
  a->answers[request] = shared < 0 ? none : a->places[shared];
}

typedef struct {
  const mp_edge_place *of_ghosts;
  mp_lid owned, members;
  mp_lid *edge_to_shared;
} mp_link_ghost_places_args;

MP_KERNEL(mp_link_ghost_places, ghost) {
  a->edge_to_shared[a->owned + ghost] =
      a->of_ghosts[ghost].square < 0 ? -1 : a->members + (mp_lid)ghost;
}
