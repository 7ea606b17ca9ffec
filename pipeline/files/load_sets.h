// Giving a mesh the sets of its file. All calls are collective.
#pragma once

#include "io/source/source.h"
#include "pipeline/mesh/mesh.h"

// For a mesh whose rows are still the source's. `is_uncovered` is as in copies.h. Sets of faces get
// a hidden stand-in, until the mesh is assembled.
void mp_mesh_load_sets(mp_mesh *mesh, const mp_source *source,
                       MP_HOST uint8_t *const *is_uncovered);

// For the assembled mesh: adds the facets of those sets, and makes a plain set of cells of any
// block that overlaps another.
void mp_mesh_finish_sets(mp_mesh *mesh);
