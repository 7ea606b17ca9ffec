// The smoothing filters, over a mesh's overlap.
#pragma once

#include "pipeline/geometry/boundary.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/smooth/smooth.h"

typedef struct {
  const mp_smooth_options *options;
  const mp_monitor *monitor;
  const mp_mesh *mesh;

  // In the overlap's order. All but the graph are NULL where the job does not need them.
  const mp_graph *graph;
  const double *start, *weights;
  const mp_boundary *boundary;
  const mp_boundary_projector *projector;
  const mp_ties *ties;
} mp_filter;

typedef struct {
  double *points; // A new array, in the overlap's order.
  int64_t iterations;
  mp_halo_size halo;
} mp_filtered;

// Collective.
mp_filtered mp_filter_run(const mp_filter *filter);
