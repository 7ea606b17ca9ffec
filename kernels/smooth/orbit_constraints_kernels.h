// Giving the vertices of an orbit the freedom that they all have.
#pragma once

#include "kernels/geometry/orbits_kernels.h"
#include "kernels/mesh/features.h"
#include "kernels/mesh/graph.h"
#include "kernels/smooth/newton.h"

typedef struct {
  mp_graph graph;
  mp_feature_edges features; // Their classes may be NULL.
  const double *points, *weights;
  mp_constraint *constraints;
} mp_read_constraints_args;

// How a sweep's graph lets each vertex move. A wall's normal is left out, as walls match anyway.
MP_KERNEL(mp_read_constraints, vert) {
  const mp_feature_edges *features = &a->features;
  mp_constraint constraint = {3, {0, 0, 0}};
  mp_places places = mp_places_of(&a->graph, vert);
  mp_lid first;
  if (!mp_next_neighbour(&a->graph, vert, &places, &first) ||
      (a->weights && a->weights[vert] == 0)) {
    constraint.count = 0;
  } else if (features->classes && features->classes[vert] == MP_RIDGE_VERTEX) {
    const mp_lid *ends = features->ends + features->layout.offsets[vert];
    constraint.count = 1;
    constraint.direction =
        mp_vec_normalize(mp_vec_sub(mp_vec_at(a->points, ends[1]), mp_vec_at(a->points, ends[0])));
  }
  a->constraints[vert] = constraint;
}

typedef struct {
  mp_periodicity periodicity;
  double tolerance;
  const mp_lid *member_to_vert, *member_to_orbit;
  const double *points;
  mp_row_ids ids;
  mp_constraint *constraints;
} mp_orbit_constraints;

enum { MP_FREEDOM_SHIFT = 60 };

// The member with the lowest key leads its orbit: the least free, and of those the lowest id.
MP_INLINE int64_t mp_leader_key(const mp_orbit_constraints *orbits, int64_t member) {
  const mp_lid vert = orbits->member_to_vert[member];
  return orbits->constraints[vert].count << MP_FREEDOM_SHIFT | mp_row_id(&orbits->ids, vert);
}

MP_INLINE mp_periodic_frame mp_member_frame(const mp_orbit_constraints *orbits, int64_t member) {
  return mp_periodic_frame_at(&orbits->periodicity,
                              mp_vec_at(orbits->points, orbits->member_to_vert[member]),
                              orbits->tolerance);
}

typedef struct {
  mp_orbit_constraints orbits;
  int64_t *keys;
} mp_key_leaders_args;

MP_KERNEL(mp_key_leaders, member) {
  a->keys[member] = mp_leader_key(&a->orbits, member);
}

typedef struct {
  mp_orbit_constraints orbits;
  const int64_t *leaders;
  double *directions;
} mp_post_directions_args;

MP_KERNEL(mp_post_directions, member) {
  const mp_lid orbit = a->orbits.member_to_orbit[member];
  const mp_periodic_frame frame = mp_member_frame(&a->orbits, member);
  if (a->leaders[orbit] == mp_leader_key(&a->orbits, member))
    mp_vec_put(
        a->directions, orbit,
        mp_into_frame(&frame, a->orbits.constraints[a->orbits.member_to_vert[member]].direction));
}

typedef struct {
  mp_orbit_constraints orbits;
  const int64_t *leaders;
  const double *directions;
  int32_t *is_heard; // Whether the member was as constrained as its leader.
  int32_t *pins;     // For each vertex.
} mp_follow_leaders_args;

// A vertex takes its leader's constraint, or is pinned if its own does not allow that.
MP_KERNEL(mp_follow_leaders, member) {
  const mp_lid vert = a->orbits.member_to_vert[member], orbit = a->orbits.member_to_orbit[member];
  const mp_periodic_frame frame = mp_member_frame(&a->orbits, member);
  const mp_constraint led = {a->leaders[orbit] >> MP_FREEDOM_SHIFT,
                             mp_out_of_frame(&frame, mp_vec_at(a->directions, orbit))};
  mp_constraint *own = &a->orbits.constraints[vert];
  a->is_heard[member] = own->count == led.count;
  const double misfit = a->is_heard[member]
                            ? mp_vec_norm(mp_vec_cross(own->direction, led.direction))
                            : fabs(mp_vec_dot(own->direction, led.direction));
  if (led.count == 0 || (own->count < 3 && misfit > 1e-3))
    a->pins[vert] = 1;
  else if (!a->is_heard[member])
    *own = led;
}

typedef struct {
  const mp_lid *member_to_vert;
  const int32_t *pins; // NULL for all.
  mp_constraint *constraints;
} mp_pin_members_args;

MP_KERNEL(mp_pin_members, member) {
  const mp_lid vert = a->member_to_vert[member];
  if (!a->pins || a->pins[vert])
    a->constraints[vert].count = 0;
}
