// Ordering and joining the ranks' rows by the global ids that a caller gives. Both calls are
// collective, and take a mesh that has each rank's own rows as they were given.
#pragma once

#include "pipeline/mesh/lineage.h"

// Links the cells, whose corners are still rows of the given points, to the points' owners. Copies
// of a point merge, and must be equal. Sets the mesh's ids and the origins of the given rows.
void mp_mesh_adopt_point_ids(mp_mesh *mesh, mp_given_rows *given);

// Sets the same for the cells, but leaves them in their order.
void mp_mesh_adopt_cell_ids(mp_mesh *mesh, mp_given_rows *given);
