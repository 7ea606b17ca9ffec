// Giving vertices new positions. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// The longest distance between two rows of one index, on any rank. NaN counts as infinite.
double mp_longest_move_of(const double *before, const double *after, mp_lid rows);

// These give the mesh new points, in its own precision, and return the longest move. The first
// takes an array of its own rows, and the second reads one of its partition's.
double mp_mesh_replace_points(mp_mesh *mesh, double *points);
double mp_mesh_adopt_points(mp_mesh *mesh, const double *partition_points);
