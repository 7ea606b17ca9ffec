// Untangling and improving a volume or planar mesh. Each vertex takes Newton steps on the
// distortion of the corners round it, which is regularised after Escobar so that inverted cells
// have one too.
#pragma once

#include "pipeline/smooth/smooth.h"

// The keys of the `optimize` stage.
typedef struct {
  int64_t sweeps;
  int boundary; // MP_BOUNDARY_FIXED or MP_BOUNDARY_SLIDE.
  const char *regions, *weight;
  bool keep_layers;
  const char *const *fixed; // Names of sets, ended by NULL; or NULL.
} mp_optimize_options;

#define MP_OPTIMIZE_DEFAULTS ((mp_optimize_options){.sweeps = 30, .keep_layers = true})

typedef struct {
  mp_gid layer_points, fixed_points, held_back;
  double least_before, least; // Scaled Jacobians.
  double largest_move;
} mp_optimize_result;

// Collective.
mp_optimize_result mp_mesh_optimize(mp_mesh *mesh, const mp_optimize_options *options,
                                    const mp_monitor *monitor);
