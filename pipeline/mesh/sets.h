// Named sets of cells, facets and vertices. The schema lists them, and a hidden field says which of
// them each row is in, so that they travel with the rows.
#pragma once

#include "kernels/mesh/sets_kernels.h"
#include "pipeline/mesh/mesh.h"

// Which sets the own rows are in. The width is 0 if there are no sets on them.
mp_memberships mp_mesh_memberships(const mp_mesh *mesh, mp_association association);

// Adds an empty set, and returns its index.
int mp_mesh_add_set(mp_mesh *mesh, mp_set set);

// Makes members of the own rows whose value is not 0. For facets, the values are their sides.
void mp_mesh_join_set(mp_mesh *mesh, int set, const int32_t *sides);

// Raises the flags of the own members, and returns how many there are.
mp_lid mp_mesh_flag_members(const mp_mesh *mesh, const mp_set *set, int32_t *flags);

// A byte for each own row: 0 outside the set, and in it 1, or for a facet its sides.
uint8_t *mp_mesh_mark_set(const mp_mesh *mesh, const mp_set *set);

// Collective. For each set, whether it has a member on any rank.
MP_HOST bool *mp_mesh_find_filled_sets(const mp_mesh *mesh);

// Collective. A block that shares a cell with an earlier one becomes a set of cells. That is blamed
// on the `merger` in a warning, unless it is NULL.
void mp_mesh_demote_overlapping_blocks(mp_mesh *mesh, const char *merger);

// A hash of its kind, id and name.
uint64_t mp_set_hash(const mp_set *set);

// Collective. A hash of the sets and their members, for a mesh whose ids have no gaps. 0 without
// sets.
uint64_t mp_mesh_sets_checksum(const mp_mesh *mesh);

// For each set, whether one of the NULL-ended `names` is its name, or else its id. Refuses
// `option` if a name is unknown or ambiguous. With `of_cells`, node sets do not count.
MP_HOST bool *mp_schema_choose_sets(const mp_schema *schema, const char *option,
                                    const char *const *names, bool of_cells);

// Collective. Raises the flags of the own vertices that a flagged cell on any rank uses. `of_verts`
// has room for the ghosts.
void mp_mesh_flag_verts_of_cells(const mp_mesh *mesh, const int32_t *of_cells, int32_t *of_verts);

// Collective. Flags the own vertices of the named sets, in an array with room for the ghosts.
int32_t *mp_mesh_flag_verts_of_sets(const mp_mesh *mesh, const char *option,
                                    const char *const *names);

// Swaps the sides of the flagged cells, which the caller turns.
void mp_mesh_turn_memberships(mp_mesh *mesh, const int32_t *is_turned);

// Collective. Counts each facet's sides from the order of its vertices' ids, so that copies which
// face opposite ways can be merged. A second call undoes it.
void mp_mesh_toggle_common_sides(mp_mesh *mesh);

// Flags those of the first `rows` of a field that have a value: not NaN, and on cells not the fill
// value, unless a set says that this is their tag. `*missing` is at least the number of the rest.
int32_t *mp_mesh_flag_valued(const mp_mesh *mesh, int field, mp_lid rows, uint64_t *missing);
