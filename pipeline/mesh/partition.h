// Where a mesh lives between its read and its write: on ranks that share few vertices, so that
// what a stage sends grows with their borders. Operations are right on any layout, but fast only on
// this one. They ask for it first, as rows move. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// Gives each rank a stretch of a Hilbert curve through the vertices, with their cells and fields.
// It does so once, and not at all if the ranks share few vertices already.
void mp_mesh_partition(mp_mesh *mesh);

// The same, and sorts each rank's vertices along the curve, for work that sweeps over neighbours.
void mp_mesh_partition_on_curve(mp_mesh *mesh);

// Redistributes the vertices and cells if a rank has far more than its share. Returns true if so.
bool mp_mesh_rebalance(mp_mesh *mesh);
