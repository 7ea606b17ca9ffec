// Holding vertices back, so that the cells of a mesh's partition stay sound. All calls are
// collective, and points are the partition's, own and ghost.
#pragma once

#include "kernels/geometry/jacobian.h"
#include "pipeline/geometry/boundary.h"

typedef struct {
  const mp_mesh *mesh;
  double *start;
  bool checks_cells;
  mp_quality_context quality_context;
  double floor; // The least score at the start.
} mp_guard;

mp_guard mp_guard_create(mp_mesh *mesh, bool checks_cells);
void mp_guard_free(mp_guard *guard);

// Infinite if there is no cell to judge.
double mp_guard_min_quality(const mp_guard *guard, const double *points);

// Takes the own vertices' targets. Leaves them where no valid cell is inverted or below the floor,
// none is beyond `max_move` (unless that is NaN), and those that slide are on their tracks (unless
// those are NULL), all as the file will hold them. Returns how many were held back.
mp_gid mp_guard_settle(const mp_guard *guard, const mp_boundary_projector *projector,
                       double max_move, double *points);
