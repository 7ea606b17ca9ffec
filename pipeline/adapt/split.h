// Splitting the edges of lines, triangles and tets at their middles.
#pragma once

#include "pipeline/mesh/mesh.h"

// Collective. One round: splits the edges that are longer than `max_edge`, or than `sizes` is at
// either end; or all, if those are NaN and NULL. Both arrays have ghosts too.
void mp_mesh_split_edges(mp_mesh *mesh, const double *points, double max_edge, const double *sizes);

// Collective. Whether any edge is too long in that way.
bool mp_mesh_has_long_edge(const mp_mesh *mesh, const double *points, double max_edge,
                           const double *sizes);
