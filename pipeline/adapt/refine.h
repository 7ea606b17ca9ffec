// Refinement of triangles and tets, by rounds of edge splits. With a size, a cell that splits any
// edge splits its longest too, as in Rivara's longest-edge bisection.
#pragma once

#include "pipeline/adapt/curving.h"
#include "pipeline/mesh/monitor.h"

#include <math.h>

typedef struct {
  int64_t levels;   // The most rounds, or -1. With no other option, each halves all edges.
  double max_edge;  // NaN if off.
  const char *size; // A point or cell field, or NULL.
  mp_curving_options curving;
} mp_refine_options;

#define MP_REFINE_DEFAULTS ((mp_refine_options){-1, NAN, NULL, {false, NAN}})

// Refuses options that are invalid whatever the mesh.
void mp_refine_check(const mp_refine_options *options);

typedef struct {
  int64_t rounds;
  mp_curving_result curving;
} mp_refine_result;

// Collective.
mp_refine_result mp_mesh_refine(mp_mesh *mesh, const mp_refine_options *options,
                                const mp_monitor *monitor);
