// Finding the changes of a pass that would make walls cross. All calls are collective.
#pragma once

#include "kernels/remesh/trial_walls_kernels.h"
#include "pipeline/mesh/mesh.h"

typedef struct mp_wall_list {
  mp_lid count;
  mp_trial_walls walls;
} mp_wall_list;

// The outer faces of the cells that stay out of the complex.
mp_wall_list mp_list_frozen_faces(mp_mesh *mesh, const int32_t *is_frozen);
void mp_wall_list_free(mp_wall_list *list);

// Flags the own winners whose changes would make a crossing, and returns whether any rank has one.
// `is_blamed` needs room for the ghosts. The changes that are left must be tried again.
bool mp_blame_crossing_changes(const mp_wall_list *frozen, const mp_contest *contest,
                               int32_t *is_blamed);

// As mp_blame_crossing_changes, for the vertices that have moved.
bool mp_blame_crossing_moves(const mp_wall_list *frozen, const mp_moves *moves,
                             const mp_index_map *verts, int32_t *is_blamed);
