// One Jacobi pass over a graph, for three doubles a vertex:
//
//   to = weights.own from + weights.step (A(from) - from) [+ weights.source_term source_term - to]
//
// A is the mean over a vertex's neighbours. The step is summed as differences, so that a constant
// coordinate stays exactly constant, and a mesh far from the origin loses no digits.
#pragma once

#include "kernels/mesh/graph.h"

MP_BEGIN_C

typedef struct {
  double own, step, source_term;
} mp_sweep_weights;

typedef struct mp_sweep_args {
  mp_graph graph;
  const mp_lid *slices; // Which slices to update; NULL for the first ones.
  const double *from;
  double *to;
  mp_sweep_weights weights;
  const double *source_term;  // NULL leaves out the term in brackets.
  const double *vert_weights; // Each scales a vertex's step; may be NULL.
  bool is_single;             // Rounds the inputs to float, and computes in float.
} mp_sweep_args;

// An array that sweeps can read: it has room after its last row for a whole vector load.
double *mp_sweep_alloc(int64_t verts);

void mp_sweep_run(mp_lid slices, const mp_sweep_args *args);

MP_END_C
