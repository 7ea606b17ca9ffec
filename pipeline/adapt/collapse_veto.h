// Withdrawing the chosen collapses that would make faces cross, or nearly cross. All calls are
// collective.
#pragma once

#include "kernels/adapt/collapse_kernels.h"
#include "kernels/geometry/crossings_kernels.h"
#include "pipeline/adapt/ring_mesh.h"
#include "pipeline/parallel/ghost_minima.h"

// For one pass.
typedef struct {
  const mp_ring_mesh *ring_mesh;
  const mp_ghost_minima *minima;
  mp_lid face_count;
  mp_faces faces;
  double *points; // Those of faces.now, like the names.
  mp_gid *names;
  uint8_t *trials;
} mp_collapse_veto;

// `partners` and `stays` are as mp_decode_partners gives them.
mp_collapse_veto mp_collapse_veto_create(const mp_ring_mesh *ring_mesh,
                                         const mp_collapse_limits *limits,
                                         const mp_ghost_minima *minima, const mp_lid *partners,
                                         const int32_t *stays);
void mp_collapse_veto_free(mp_collapse_veto *veto);

// Returns how many it withdrew. The faces that come back may cross others, so run it again on the
// collapses that are left, until that is 0.
mp_gid mp_collapse_veto_run(const mp_collapse_veto *veto, const mp_lid *partners,
                            const int32_t *stays, mp_proposal *proposals, mp_lid count);
