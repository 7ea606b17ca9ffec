// Temporal blocking: several sweeps (sweep.h) in one pass over memory.
//
// A patch is a core of vertices, consecutive on the Hilbert curve, with rings of neighbours. It is
// copied into cache or shared memory, where each sweep leaves one ring fewer up to date, and its
// core is copied back. Sums run in the graph's order, so the bits are those of single sweeps.
#pragma once

#include "kernels/smooth/sweep.h"

MP_BEGIN_C

enum { MP_MAX_RINGS = 8 }; // No back end's patch_rings is larger.

// Two arrays in the back end's own layout.
typedef struct mp_patches {
  mp_lid count; // 0 if the back end has no patches, or this graph's do not fit.
  bool is_single;
  void *headers, *rows;
} mp_patches;

// The cores cover the first `verts` vertices.
mp_patches mp_patches_create(const mp_graph *graph, mp_lid verts, bool is_single);
void mp_patches_free(mp_patches *patches);

// All arrays are distinct, as one patch reads what another replaces.
typedef struct mp_patch_sweeps {
  int count; // At most the back end's patch_rings.
  mp_sweep_weights weights[MP_MAX_RINGS];
  const double *from;
  double *to;

  // With a source term, a sweep also reads the input of the sweep before. A back end without
  // patches_take_source_term accepts none, and treats every `weights.own` as 1.
  const double *source_term, *from_older;
  double *to_older;

  // Whether this call follows another, and another follows it. Between two, values may stay floats.
  bool resumes, is_resumed;
} mp_patch_sweeps;

void mp_patches_sweep(const mp_patches *patches, const mp_patch_sweeps *sweeps);

MP_END_C
