// A patch (kernels/smooth/patches.h) as the CPU holds it.
//
// A vertex's place is its index in the patch: the core first, then ring by ring. Nearby places are
// sorted by degree, so a sweep meets runs of equal degree, with no padding and one division a run.
#pragma once

#include "kernels/smooth/patches.h"

enum {
  MP_CPU_RINGS = 8,
  MP_PATCH_LANES = 4, // x, y, z and a spare. A neighbour is stored as its place times this.
  MP_PATCH_ROOM = 65536 / MP_PATCH_LANES,
};

typedef struct {
  uint16_t degree, rows;
} mp_patch_run;

typedef struct {
  mp_lid first;
  int ends[MP_CPU_RINGS + 1]; // Where the places of the core, and of each ring, end.
  int run_ends[MP_CPU_RINGS];

  // These point into mp_patches.rows.
  const mp_lid *ring_verts;
  const mp_patch_run *runs;
  const uint16_t *core_to_place, *neighbours;
} mp_cpu_patch;
