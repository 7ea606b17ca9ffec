// Noticing that a mesh looks periodic though the job does not say so, in order to warn when an
// operation breaks the match. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// A bit for each axis across which the two sides of the mesh's box have matching vertices. A mesh
// that is declared periodic has only those along which its period is shorter than the box.
int mp_mesh_find_undeclared_axes(const mp_mesh *mesh);

// Warns of the axes that had `matched` before the operation, and no longer do.
void mp_mesh_warn_of_broken_axes(const mp_mesh *mesh, int matched, const char *operation);
