// Splitting the edges of lines, triangles and tets at their midpoints.
#pragma once

#include "pipeline/adapt/curving.h"

// Collective. One round: splits the edges that are longer than `max_edge` or than `sizes` at either
// end; or all edges, if those are NaN and NULL. `points` and `sizes` include the ghosts. With
// `has_images`, edges split together with their periodic images and twins. Call
// mp_mesh_prepare_for_midpoints before, and mp_mesh_bend after if the edges are to be curved.
void mp_mesh_split_edges(mp_mesh *mesh, const double *points, double max_edge, const double *sizes,
                         bool has_images, const mp_curving_options *curving);

// Collective. Whether any edge is too long in that way.
bool mp_mesh_has_long_edge(const mp_mesh *mesh, const double *points, double max_edge,
                           const double *sizes);
