// Bringing fields over from another mesh, which covers about the same space.
#pragma once

#include "pipeline/mesh/mesh.h"

typedef struct {
  int fields;
  mp_gid outside_points, outside_cells;
  double farthest;
} mp_interpolate_result;

// Whether a field is brought when the job names no fields. Ids are not, nor are tags that the mesh
// has itself: they say what a row is, and are no part of a solution.
bool mp_field_is_brought(const mp_field *field, const mp_schema *from, const mp_schema *to);

// Collective. Brings the flagged fields of `from`, whose rows it may move.
mp_interpolate_result mp_mesh_interpolate(mp_mesh *mesh, mp_mesh *from,
                                          MP_HOST const bool *is_brought);
