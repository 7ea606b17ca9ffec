// Whether a mesh's sides match. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// Refuses a mesh whose sides do not match as its schema declares, and names a vertex. `operation`
// is the one that has just changed it, or NULL for a mesh as it was read.
void mp_mesh_require_matching_sides(const mp_mesh *mesh, const char *operation);

// A bit for each axis across which the two sides of the mesh's box have matching vertices. A mesh
// that is declared periodic has only those along which its period is shorter than the box.
int mp_mesh_find_undeclared_axes(const mp_mesh *mesh);
// Warns of those that had `matched` before the operation, and no longer do.
void mp_mesh_warn_of_broken_axes(const mp_mesh *mesh, int matched, const char *operation);

// Warns if dropping the cells that are not flagged would leave periodic vertices without an image.
void mp_mesh_warn_of_lost_images(const mp_mesh *mesh, const int32_t *is_kept,
                                 const char *operation);
