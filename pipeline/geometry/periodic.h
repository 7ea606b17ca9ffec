// Whether a mesh's periodic sides match. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// Refuses a mesh whose sides do not match as its schema declares, and names a vertex. `operation`
// is the one that has just changed it, or NULL for a mesh as it was read.
void mp_mesh_require_matching_sides(const mp_mesh *mesh, const char *operation);

// Warns if dropping the cells that are not flagged would leave periodic vertices without an image.
void mp_mesh_warn_of_lost_images(const mp_mesh *mesh, const int32_t *is_kept,
                                 const char *operation);
