// Making one mesh of the partitions and grids that a source concatenates. All calls are collective,
// and the arrays have a row for each own vertex or cell. copies.h explains `is_uncovered`.
#pragma once

#include "pipeline/mesh/mesh.h"

// Turns pixels, voxels and strips into quads, hexes and triangles.
void mp_mesh_regularize_cells(mp_mesh *mesh);

// Drops ghost cells, then merges the copies of a point in the partitions of one block, if their
// values agree. Copies have the same position, and the same global id if the mesh has ids.
void mp_mesh_join_partitions(mp_mesh *mesh, const int32_t *vert_blocks,
                             const int32_t *vert_partitions, MP_HOST uint8_t *const *is_uncovered);

// Merges each cell into its first copy in an earlier grid, if their values agree. The kept cell
// gains the values that it lacked.
void mp_mesh_join_grids(mp_mesh *mesh, const int32_t *cell_grids,
                        MP_HOST uint8_t *const *is_uncovered);

// The next three merge rows whatever their values, with a warning where those differ.

// Merges `count` pairs of points. `pairs` has two global indices for each, of points on any ranks.
void mp_mesh_join_pairs(mp_mesh *mesh, const mp_gid *pairs, mp_lid count);

// Merges the points that have the same position.
void mp_mesh_join_coincident_points(mp_mesh *mesh);

// Merges the cells that have the same vertices.
void mp_mesh_join_repeated_cells(mp_mesh *mesh);

// Undoes partitioned output: sorts the rows by its id fields, and drops those. Does nothing if they
// are missing, or are no longer a permutation of the rows.
void mp_mesh_restore_order(mp_mesh *mesh);
