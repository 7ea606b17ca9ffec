// A complex (kernels/remesh/complex.h) that is spread over the ranks. All calls are collective.
#pragma once

#include "kernels/remesh/share_kernels.h"
#include "pipeline/mesh/monitor.h"

typedef struct {
  mp_complex complex;
  mp_index_map verts;
  bool has_curves, has_images; // On any rank.
  mp_periodicity periodicity;
  double matching_tolerance;
  const struct mp_wall_list *frozen_walls; // Given if walls must not come to cross.
} mp_remesh;

void mp_remesh_free(mp_remesh *remesh);

// Not collective.
void mp_remesh_build_stars(mp_remesh *remesh);

// Puts the cells in the order of their vertices, so that a star lies together in memory, and builds
// the stars. Not collective.
void mp_remesh_sort_cells(mp_remesh *remesh);

// Scores the new cells, or all, and wakes their corners. Returns which own vertices those are.
int32_t *mp_remesh_rescore(mp_remesh *remesh, bool scores_all);

// Completes a complex whose own vertices have been renumbered by `own_to_new` (NULL if they stay),
// and whose cells have the old ghosts after those. It sends the cells without a score to the other
// ranks that they touch, and finds the ghosts anew.
void mp_remesh_share_new_cells(mp_remesh *remesh, const mp_lid *own_to_new);

// Gives the ranks even stretches of the curve, unless they are about even already.
// Returns whether it moved the vertices.
bool mp_remesh_rebalance(mp_remesh *remesh);

// Appends the arrays that a checkpoint must save.
void mp_remesh_list(const mp_remesh *remesh, mp_restart_arrays *stage_arrays);

// Replaces the vertices and cells by the saved ones, on any number of ranks.
void mp_remesh_restore(mp_remesh *remesh, const mp_monitor *monitor);

// Copies cells, with global indices as their corners. Not collective.
mp_packed_simplex *mp_pack_cells(const mp_simplex *cells, const mp_lid *rows, mp_lid count,
                                 mp_row_ids indices);

// Lists four corners for each cell; padding repeats the first. Not collective.
mp_gid *mp_packed_corners(const mp_packed_simplex *packed, mp_lid count);
