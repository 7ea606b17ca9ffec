// Computing new rows of a field that blends. Every operation does it through these, so that a tape
// sees it.
#pragma once

#include "kernels/mesh/interpolate_kernels.h"
#include "kernels/mesh/resample_kernels.h"
#include "pipeline/mesh/mesh.h"

// `values` are rows of the field, in any numbering. If `blended` is `values`, each result replaces
// the row at its edge's first end.
void mp_mesh_blend_on_edges(const mp_mesh *mesh, int field, const mp_edge_point *sources,
                            mp_lid count, const void *values, void *blended);

// `values` are the rows of the field that the stencils name.
void mp_mesh_blend_by_stencils(const mp_mesh *mesh, int field, const mp_stencils *stencils,
                               const void *values, void *blended);
