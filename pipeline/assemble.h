// Making one mesh of the pieces that a source lays end to end. All calls are collective, and the
// arrays, which have a row for each own vertex or cell, are on the back end.
#pragma once

#include "pipeline/mesh.h"

// Turns pixels, voxels and strips into quads, hexes and triangles.
void mp_mesh_regularize_cells(mp_mesh *mesh);

// Merges the copies of a point in the partitions of one block, by global id where there is one and
// otherwise by position. Then drops ghost cells.
void mp_mesh_join_partitions(mp_mesh *mesh, const int32_t *vert_blocks,
                             const int32_t *vert_partitions);

// Merges each cell into its first copy in an earlier grid, which takes the fields that it lacks.
void mp_mesh_join_grids(mp_mesh *mesh, const int32_t *cell_grids);

// Sorts the rows of a partitioned output by its id fields, and drops those. It does nothing if
// they are missing, or no longer number the rows from 0.
void mp_mesh_restore_order(mp_mesh *mesh);
