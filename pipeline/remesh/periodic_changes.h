// Keeping periodic sides matched through a pass. All calls are collective, and do nothing unless
// the mesh is periodic.
#pragma once

#include "kernels/remesh/propose_kernels.h"
#include "pipeline/parallel/equivalence.h"
#include "pipeline/remesh/remesh.h"

// Tells the vertices of a complex that has just been imported their orbits and images.
void mp_remesh_find_images(mp_remesh *remesh, const mp_mesh *mesh);

// Gives the own vertices of each orbit the finest of their metrics.
void mp_remesh_tie_metrics(const mp_remesh *remesh);

typedef struct {
  bool exist;
  mp_lid *member_to_vert;
  mp_equivalence orbits;
  int32_t *takes_part; // In its orbit's change.
} mp_tied_verts;

// Makes the proposals on periodic sides agree, or drops them.
mp_tied_verts mp_tie_proposals(const mp_remesh *remesh, const mp_remesh_view *view,
                               mp_change_kind kind, mp_cavity_proposal *proposals,
                               int32_t *is_claimant);
void mp_tied_verts_free(mp_tied_verts *tied);

// Raises the flags of all the own vertices that make a change together, if one is raised.
void mp_tied_verts_share_flags(const mp_tied_verts *tied, int32_t *flags);
