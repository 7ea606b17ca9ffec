// Giving vertices new positions. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// The longest distance from `before` to `after` in any row, on any rank. NaN counts as infinite.
double mp_longest_move_of(const double *before, const double *after, mp_lid rows);

// Gives the own vertices new points, rounded to the mesh's precision. Returns the longest move.
double mp_mesh_replace_points(mp_mesh *mesh, MP_TAKES double *points);

// The same, but copies the points. Any rows after the own vertices' are ignored.
double mp_mesh_adopt_points(mp_mesh *mesh, const double *points);
