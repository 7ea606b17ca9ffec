// Holding moved vertices back, so that no cell is inverted or falls below a floor of quality. All
// calls are collective, and points are the overlap's, own and ghost.
#pragma once

#include "kernels/geometry/jacobian.h"
#include "pipeline/geometry/boundary.h"
#include "pipeline/geometry/crossing_guard.h"
#include "pipeline/geometry/orbits.h"

typedef struct {
  const mp_mesh *mesh;
  double *start;
  bool checks_cells;
  mp_quality_context quality_context;
  double floor;                 // The least quality at the start, unless the caller sets another.
  const mp_ties *ties;          // The caller may set it.
  mp_crossing_guard *crossings; // The caller may set it.
  int32_t *is_held;             // If given, the own vertices that are held back are flagged in it.
} mp_guard;

mp_guard mp_guard_create(mp_mesh *mesh, bool checks_cells);
void mp_guard_free(mp_guard *guard);

// Infinite if no cell has a quality.
double mp_guard_min_quality(const mp_guard *guard, const double *points);

// On entry, `points` holds the own vertices' targets. Pulls them back until no valid cell is
// inverted or below the floor, no faces have come to cross, and no move exceeds `max_move` (may be
// NaN). The checks see points projected by `projector` (may be NULL) and rounded as stored. Returns
// how many were held back.
mp_gid mp_guard_settle(const mp_guard *guard, const mp_boundary_projector *projector,
                       double max_move, double *points);
