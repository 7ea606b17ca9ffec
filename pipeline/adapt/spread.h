// Spreading node sets, markers and loads to the midpoints of edges (spread_kernels.h). All calls
// are collective.
#pragma once

#include "pipeline/geometry/boundary.h"
#include "pipeline/mesh/transfer.h"

typedef struct {
  const mp_mesh *mesh;
  mp_boundary boundary;
  mp_stars solid_stars;
  uint8_t *strata;
  mp_star_queries edges;
} mp_spreader;

// The mesh must have its overlap. The sources are numbered by `verts`, which has the own vertices.
mp_spreader mp_spreader_create(const mp_mesh *mesh, const mp_index_map *verts,
                               const mp_edge_point *sources, mp_lid count);
void mp_spreader_free(mp_spreader *spreader);

// The `spread` of an mp_midpoints, whose context is the spreader.
void *mp_spreader_apply(const void *spreader, mp_stored_field own_values, mp_spread how);
