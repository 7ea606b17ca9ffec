// Several sweeps (sweep.h) for one pass over memory.
//
// A patch is a stretch of the curve, its core, with some rings of neighbours. It is copied into
// cache or shared memory, where each sweep leaves one ring fewer up to date, and its core is copied
// back. Sums run in the graph's order, so the bits are those of single sweeps.
#pragma once

#include "kernels/smooth/sweep.h"

MP_BEGIN_C

enum { MP_MAX_RINGS = 8 }; // Of any back end's patch_rings.

// Two arrays in the back end's own layout.
typedef struct mp_patches {
  mp_lid count; // 0 if the back end or the graph does not suit.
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

  // With a drive, each sweep also takes the values from before its own input. A back end without
  // patches_take_source_term has none, and takes every own weight for 1.
  const double *source_term, *from_older;
  double *to_older;

  bool resumes, is_resumed; // Between two calls, a back end may leave the values as floats.
} mp_patch_sweeps;

void mp_patches_sweep(const mp_patches *patches, const mp_patch_sweeps *sweeps);

MP_END_C
