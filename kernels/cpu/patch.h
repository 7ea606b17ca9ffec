// A patch (kernels/smooth/patches.h) as the CPU holds it.
//
// Its vertices have places: the core first, then ring by ring. Nearby places are sorted by degree,
// so that a sweep goes through runs of equal rows, with no padding and one division a run.
#pragma once

#include "kernels/smooth/patches.h"

enum {
  MP_CPU_RINGS = 8,
  MP_PATCH_LANES = 4, // x, y, z and a spare. A neighbour is named by its place times this.
  MP_PATCH_ROOM = 65536 / MP_PATCH_LANES,
};

typedef struct {
  uint16_t degree, rows;
} mp_patch_run;

typedef struct {
  mp_lid first;
  int ends[MP_CPU_RINGS + 1]; // The places in the core, and up to each ring.
  int run_ends[MP_CPU_RINGS];

  // These lie in the patches' rows.
  const mp_lid *ring_verts;
  const mp_patch_run *runs;
  const uint16_t *core_to_place, *neighbours;
} mp_cpu_patch;
