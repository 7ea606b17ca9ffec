// The linear mesh that a higher-order mesh's corners make. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// The mesh must have no prisms.
mp_cells mp_cells_of_corners(const mp_cells *cells);

// Refuses a mesh that has other cells than linear ones and those of mp_type_is_quadratic.
void mp_mesh_require_second_order(const mp_mesh *mesh, const char *operation);

// The mesh itself if it is linear. Otherwise `storage`, which borrows all but its cells, and whose
// rows must not move.
mp_mesh *mp_mesh_view_corners(mp_mesh *mesh, mp_mesh *storage);
void mp_mesh_free_corner_view(mp_mesh *view, const mp_mesh *mesh);

// Gives linear faces the mid-edge and centre nodes that their solids have on them.
mp_cells mp_mesh_raise_faces(const mp_mesh *mesh, MP_TAKES mp_cells faces,
                             const mp_lid *face_to_cell);
