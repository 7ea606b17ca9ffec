// Moving a mesh's rows to new positions, on any ranks: first the vertices, then the cells. The
// caller moves the points and the ids, from which it has usually made the permutations. All calls
// are collective.
#pragma once

#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/permutation.h"

// The new global index of each old vertex, own and ghost. The cells still use the old ones.
typedef struct {
  mp_gid *indices;
  mp_lid count;
} mp_moved_verts;

mp_moved_verts mp_mesh_move_verts(mp_mesh *mesh, MP_TAKES mp_permutation permutation);
void mp_mesh_move_cells(mp_mesh *mesh, MP_TAKES mp_permutation permutation,
                        MP_TAKES mp_moved_verts verts);

// In place of mp_mesh_move_cells, where the cells stay as they are.
void mp_mesh_reconnect_cells(mp_mesh *mesh, MP_TAKES mp_moved_verts verts);
