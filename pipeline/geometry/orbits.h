// An orbit is a point with all its periodic images: two on a side, four on an edge that two
// directions share, and so on. Points at one position are in one orbit too. Orbits are found from
// the positions whenever an operation needs them. All calls are collective.
#pragma once

#include "pipeline/geometry/images.h"
#include "pipeline/parallel/equivalence.h"

typedef struct {
  bool exist; // On any rank. Otherwise the rest is empty, and the calls below do nothing.
  mp_lid *member_to_row;
  mp_equivalence members; // Those that have an image, if only themselves, or a twin.
  double tolerance, extent;
} mp_orbits;

// Orbits whose rows are these points. Without `uses_maps`, it finds twins instead: all points
// within the tolerance of each other, and some up to 30 times as far apart.
mp_orbits mp_orbits_of_points(const mp_mesh *mesh, const mp_side_points *side, bool uses_maps);

// Orbits whose rows are the own vertices. There are none unless the mesh is periodic.
mp_orbits mp_mesh_find_orbits(const mp_mesh *mesh);

// Orbits of twins: own vertices of the outline that share their position, as on a split fault.
mp_orbits mp_mesh_find_twins(const mp_mesh *mesh);

// A periodic mesh's orbits, which include exact twins; or any other mesh's twins.
mp_orbits mp_mesh_find_orbits_or_twins(const mp_mesh *mesh);
void mp_orbits_free(mp_orbits *orbits);

// Raises the flags of all members' rows. Not collective.
void mp_orbits_flag_members(const mp_orbits *orbits, int32_t *flags);

// Raises a member's flag if any in its orbit is raised.
void mp_orbits_share_flags(const mp_orbits *orbits, int32_t *flags);

// Makes each orbit of vertices move from `start` as one.
typedef struct {
  const mp_orbits *orbits;
  const mp_periodicity *periodicity;
  const int32_t *is_heard; // The members whose moves are averaged; NULL for all.
} mp_ties;

// Flags the vertices that it moves in `has_moved`, unless that is NULL.
void mp_ties_apply(const mp_ties *ties, const double *start, double *points, int32_t *has_moved);
