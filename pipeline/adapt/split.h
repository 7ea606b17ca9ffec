// Splitting the edges of lines, triangles and tets at their midpoints.
#pragma once

#include "pipeline/mesh/mesh.h"

// Collective. One round: splits the edges that are longer than `max_edge` or than `sizes` at either
// end; or all edges, if those are NaN and NULL. `points` and `sizes` include the ghosts.
void mp_mesh_split_edges(mp_mesh *mesh, const double *points, double max_edge, const double *sizes);

// Collective. Whether any edge is too long in that way.
bool mp_mesh_has_long_edge(const mp_mesh *mesh, const double *points, double max_edge,
                           const double *sizes);
