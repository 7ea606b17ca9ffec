// A material is a label for the blocks and sets of cells that a cell is in. A point takes values
// only from cells of its own material. All calls are collective.
#pragma once

#include "pipeline/mesh/mesh.h"

// The material of each own cell, by the blocks and sets that `other` names too. NULL if there are
// none of those.
int64_t *mp_mesh_share_materials(const mp_mesh *mesh, const mp_schema *other);

// For each own vertex, the lowest material of its cells. NULL if `of_cells` is.
int64_t *mp_mesh_vert_materials(const mp_mesh *mesh, const int64_t *of_cells);

// The lowest material above `after` on any rank, or -1 if there is none.
int64_t mp_material_after(const int64_t *materials, mp_lid count, int64_t after);
