// Removing what a mesh does not need. All calls are collective. Those that remove or merge return
// how many cells or vertices are gone.
#pragma once

#include "kernels/array/match.h"
#include "pipeline/mesh/mesh.h"
#include "pipeline/mesh/totals.h"

typedef struct {
  mp_gid collapsed_cells; // They repeat a vertex, and have no area or volume left.
  mp_gid duplicate_cells; // They have the type and the set of vertices of an earlier one.
  mp_gid unused_points;
} mp_clean_result;

// Removes all three kinds, as the stage `compact` does.
mp_clean_result mp_mesh_clean(mp_mesh *mesh);

// Cleans as the last step of an operation: the warnings give its name, and its totals are restored.
mp_clean_result mp_mesh_clean_for(mp_mesh *mesh, const char *operation, MP_TAKES mp_totals totals);

typedef struct {
  mp_gid removed_cells, unused_points;
} mp_removal;

// Removes the own cells whose flag is 0, and then the vertices that no cell uses.
mp_removal mp_mesh_extract_cells(mp_mesh *mesh, const int32_t *is_kept);

mp_gid mp_mesh_remove_unused_verts(mp_mesh *mesh);

// Merges each own vertex into the one on its rank that `vert_to_kept` names, and drops its values.
mp_gid mp_mesh_merge_own_verts(mp_mesh *mesh, const mp_lid *vert_to_kept);

// Merges each own vertex into the one whose global index `firsts` gives, on any rank. `merger` is
// as in transfer.h.
mp_gid mp_mesh_merge_verts(mp_mesh *mesh, const mp_gid *firsts, const char *merger);

// Merges each own cell into the copy whose global index `firsts` gives, on any rank.
mp_gid mp_mesh_merge_cells(mp_mesh *mesh, const mp_gid *firsts, const char *merger);

// For each own cell, the global index of the first cell with the same type and set of vertices.
mp_gid *mp_mesh_find_first_cells(const mp_mesh *mesh);

// As mp_mesh_find_first_cells, but only the cells below the mesh's dimension are compared.
mp_gid *mp_mesh_find_first_facets(const mp_mesh *mesh);

// For each own vertex, whether a cell on any rank uses it.
int32_t *mp_mesh_flag_used_verts(const mp_mesh *mesh);

// For keys that list global indices of vertices after `skipped_words`: the owner of one of those,
// and so a neighbouring rank, where equal keys can meet. Not collective.
uint64_t *mp_mesh_find_meeting_ranks(const mp_mesh *mesh, const mp_row_keys *keys,
                                     int skipped_words);
