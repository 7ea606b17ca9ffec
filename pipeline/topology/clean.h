// Removing what a mesh does not need. All calls are collective, and return how many rows went.
#pragma once

#include "pipeline/mesh/mesh.h"

// Own cells whose flag is 0.
mp_gid mp_mesh_keep_cells(mp_mesh *mesh, const int32_t *is_kept);

typedef struct {
  mp_gid collapsed_cells; // They repeat a vertex, and have no area or volume left.
  mp_gid duplicate_cells; // They have the type and the set of vertices of an earlier one.
  mp_gid unused_points;
} mp_clean_result;

// The operation of the stage `compact`.
mp_clean_result mp_mesh_clean(mp_mesh *mesh);

typedef struct {
  mp_gid removed_cells, unused_points;
} mp_removal;

// Own cells whose flag is 0, and then the vertices that no cell uses.
mp_removal mp_mesh_extract_cells(mp_mesh *mesh, const int32_t *is_kept);

// Vertices that no cell uses.
mp_gid mp_mesh_remove_unused_verts(mp_mesh *mesh);

// Vertices at exactly the position of an earlier one, which takes over their cells.
mp_gid mp_mesh_merge_coincident_verts(mp_mesh *mesh);

// Vertices for which `lowest_ids` names another, on any rank, which takes over their cells.
mp_gid mp_mesh_merge_verts(mp_mesh *mesh, const mp_gid *lowest_ids);

// Removes nothing: gives each own cell the lowest id of a cell with its type and set of vertices.
mp_gid *mp_mesh_find_first_cells(const mp_mesh *mesh);

// For each own vertex, whether a cell on any rank uses it.
int32_t *mp_mesh_flag_used_verts(const mp_mesh *mesh);
