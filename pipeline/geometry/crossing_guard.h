// Finding the moved vertices that make faces cross. All calls are collective, and vertices are the
// overlap's, own and ghost.
#pragma once

#include "pipeline/geometry/skin.h"

typedef struct {
  const mp_index_map *verts;
  const double *start;
  mp_gid *names;
  mp_cells faces; // The skin's.
  mp_type_set types;
  mp_skin_triangles triangles;
  mp_lid *order; // Of the triangles. Kept only if there are polygons, which are cut anew each time.
} mp_crossing_guard;

// The mesh must have its overlap. It borrows `start`.
mp_crossing_guard mp_crossing_guard_create(mp_mesh *mesh, const double *start);
void mp_crossing_guard_free(mp_crossing_guard *guard);

// Flags the own vertices of faces that cross, and did not at the start. It looks only at pairs with
// a vertex that `has_moved` since the last call. `must_retreat` needs room for the ghosts.
void mp_crossing_guard_check(mp_crossing_guard *guard, const double *points,
                             const int32_t *has_moved, int32_t *must_retreat);
