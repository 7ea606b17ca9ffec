// Removing what a mesh does not need. All calls are collective, and return how many rows went.
#pragma once

#include "pipeline/mesh/mesh.h"

// Own cells whose flag is 0.
mp_gid mp_mesh_keep_cells(mp_mesh *mesh, const int32_t *is_kept);

// Cells that repeat a vertex and have no area or volume left.
mp_gid mp_mesh_remove_collapsed_cells(mp_mesh *mesh);

// Cells with the type and the set of vertices of an earlier one.
mp_gid mp_mesh_remove_duplicate_cells(mp_mesh *mesh);

mp_gid mp_mesh_remove_unused_verts(mp_mesh *mesh);

// Vertices at exactly the position of an earlier one, which takes over their cells.
mp_gid mp_mesh_merge_coincident_verts(mp_mesh *mesh);

// Vertices for which `lowest_ids` names another, on any rank, which takes over their cells.
mp_gid mp_mesh_merge_verts(mp_mesh *mesh, const mp_gid *lowest_ids);

// Removes nothing: gives each own cell the lowest id of a cell with its type and set of vertices.
mp_gid *mp_mesh_find_first_cells(const mp_mesh *mesh);

// For each own vertex, whether a cell on any rank uses it.
int32_t *mp_mesh_flag_used_verts(const mp_mesh *mesh);
