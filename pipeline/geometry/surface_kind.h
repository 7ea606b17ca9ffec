// Guessing where a curved surface comes from, by its bends.
#pragma once

#include "pipeline/mesh/mesh.h"

typedef enum {
  MP_CAD_SURFACE,   // Its vertices are exact, and there is no noise to remove.
  MP_VOXEL_SURFACE, // The staircase round a mask.
  MP_SCANNED_SURFACE,
  MP_CREASED_SCAN
} mp_surface_kind;

// Collective.
mp_surface_kind mp_mesh_guess_surface_kind(mp_mesh *mesh);
