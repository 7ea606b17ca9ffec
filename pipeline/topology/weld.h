// Merging vertices that lie near each other, on any ranks.
#pragma once

#include "pipeline/topology/clean.h"

typedef struct {
  double tolerance;
} mp_weld_options;

typedef struct {
  mp_gid merged_points;
  double largest_move;
  mp_clean_result cleaned;
} mp_weld_result;

// Collective. Merges each chain of near vertices into its lowest id, and then cleans the mesh.
mp_weld_result mp_mesh_weld(mp_mesh *mesh, const mp_weld_options *options);

// Collective. Merges vertices at exactly one position into the lowest id. Returns how many are
// gone.
mp_gid mp_mesh_merge_coincident_verts(mp_mesh *mesh);

// Collective. For each flagged own vertex, the global index of the flagged one with the lowest id
// at its position; for any other, its own index. All flagged vertices travel, so this is for few.
mp_gid *mp_mesh_find_coincident_verts(const mp_mesh *mesh, const int32_t *is_compared);
