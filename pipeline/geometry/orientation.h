// Which cells are listed mirrored. A negative volume alone does not tell: the cell may be inverted.
// Two cells that fit run round their shared side in opposite senses, and that spreads one
// handedness through each connected part. All calls are collective.
#pragma once

#include "kernels/geometry/jacobian.h"
#include "pipeline/mesh/mesh.h"
#include "pipeline/parallel/equivalence.h"

// A flag for each own solid, or for each polygon of a planar mesh; NULL if none is negative.
// A part has the handedness of most of its cells.
int32_t *mp_mesh_find_mirrored(const mp_mesh *mesh);

// For the mesh's own cells. Free its flags.
mp_quality_context mp_mesh_quality_context(const mp_mesh *mesh);

// Solids or polygons, in parts that are connected through sides which just two cells share.
typedef struct {
  mp_equivalence parts;
  int32_t *
      relative_signs; // 1 if a cell fits its part's first as it is, -1 if mirrored, 0 if both ways.
  mp_gid one_sided_cells;
} mp_orientation_parts;

mp_orientation_parts mp_mesh_orientation_parts(const mp_mesh *mesh, bool of_solids);
void mp_orientation_parts_free(mp_orientation_parts *orientation);

// For each cell, the sum over its part of values that change sign with a cell's handedness, as if
// all the others fitted this one. It spoils the values.
int64_t *mp_orientation_parts_sum(const mp_orientation_parts *orientation, int64_t *values);
