// Remeshing tets or triangles to a metric, by splits, collapses, swaps and moves.
#pragma once

#include "pipeline/mesh/monitor.h"
#include "pipeline/remesh/options.h"
#include "pipeline/remesh/survey.h"

typedef struct {
  int64_t cycles;
  double unit_edges;   // Of those that are not frozen.
  mp_shapes shapes;    // Of all tets or triangles.
  mp_gid frozen_cells; // Among those.
  double distance;     // Between the walls and the input's.
} mp_adapt_result;

// Refuses options that are invalid whatever the mesh.
void mp_adapt_check(const mp_adapt_options *options);

// Collective.
mp_adapt_result mp_mesh_adapt(mp_mesh *mesh, const mp_adapt_options *options,
                              const mp_monitor *monitor);
