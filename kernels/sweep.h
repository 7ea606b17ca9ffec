// One Jacobi pass over a graph, for three doubles a vertex:
//
//   to = own_weight from + step_weight (A(from) - from) [+ drive_weight drive - to]
//
// A is the mean over a vertex's neighbours. The step is summed as differences, so that a constant
// coordinate stays exactly constant, and a mesh far from the origin loses no digits.
#pragma once

#include "kernels/graph.h"

MP_BEGIN_C

typedef struct mp_sweep_args {
  mp_graph graph;
  const mp_lid *slices; // Which slices to update; NULL for the first ones.
  const double *from;
  double *to;
  double own_weight, step_weight;
  const double *drive; // NULL leaves the bracket out.
  double drive_weight;
  const double *vert_weights; // Each scales a vertex's step; may be NULL.
  bool is_single;             // Rounds what it reads to float, and computes in that.
} mp_sweep_args;

// An array that sweeps can read: it has room after its last row for a whole vector load.
double *mp_sweep_alloc(int64_t verts);

void mp_sweep_run(mp_lid slices, const mp_sweep_args *args);

// A back end's own layout of a graph, on which it makes several sweeps in one pass over memory.
enum { MP_PATCH_SWEEPS = 4 };

typedef struct mp_patches {
  void *data; // An array; NULL if the back end or the graph does not suit.
  mp_lid count;
} mp_patches;

// Sweeps with an own_weight of 1 and no drive, which take the two step weights in turn.
typedef struct mp_patch_sweeps {
  const double *from;
  double *to;
  double step_weights[2];
  bool is_single;
} mp_patch_sweeps;

// For a graph with no ghosts.
mp_patches mp_patches_create(const mp_graph *graph);
void mp_patches_sweep(const mp_patches *patches, const mp_patch_sweeps *sweeps);

MP_END_C
