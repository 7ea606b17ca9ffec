// Giving vertices new positions. All calls are collective.
#pragma once

#include "pipeline/mesh.h"

// The longest distance between two rows of one index, on any rank. NaN counts as infinite.
double mp_longest_move_of(const double *before, const double *after, mp_lid rows);

// Gives the mesh the points of its partition, in its own precision. Returns the longest move.
double mp_mesh_adopt_points(mp_mesh *mesh, const double *partition_points);
