// Making one mesh of the pieces that a source lays end to end. All calls are collective, and the
// arrays, which have a row for each own vertex or cell, are on the back end.
#pragma once

#include "pipeline/mesh/mesh.h"

// Turns pixels, voxels and strips into quads, hexes and triangles.
void mp_mesh_regularize_cells(mp_mesh *mesh);

// Drops ghost cells. Then merges the copies of a point in the partitions of one block, if they
// agree (copies.h, which also explains `is_uncovered`). Copies have one position, and one global id
// if the mesh has ids.
void mp_mesh_join_partitions(mp_mesh *mesh, const int32_t *vert_blocks,
                             const int32_t *vert_partitions, uint8_t *const *is_uncovered);

// Merges each cell into its first copy in an earlier grid that agrees with it, and which takes the
// fields that it lacks.
void mp_mesh_join_grids(mp_mesh *mesh, const int32_t *cell_grids, uint8_t *const *is_uncovered);

// Sorts the rows of a partitioned output by its id fields, and drops those. It does nothing if
// they are missing, or no longer number the rows from 0.
void mp_mesh_restore_order(mp_mesh *mesh);
