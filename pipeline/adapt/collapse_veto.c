#include "pipeline/adapt/collapse_veto.h"

#include "kernels/adapt/collapse_veto_kernels.h"
#include "kernels/array/combine_kernels.h"
#include "kernels/array/primitives.h"
#include "pipeline/adapt/ring_halo.h"
#include "pipeline/geometry/crossings.h"
#include "pipeline/parallel/comm.h"

// The faces follow their vertices along the curve, and so need no sort.
static mp_lid *list_faces(const mp_ring_mesh *ring_mesh, mp_lid *count) {
  const mp_lid owned = ring_mesh->verts.own.count;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, owned);
  MP_LAUNCH(mp_list_ring_faces, owned, ring_mesh->rings, .counts = counts);
  MP_SCRATCH mp_lid *first_faces = mp_scan_rows(counts, owned, count);
  mp_lid *corners = MP_NEW(mp_lid, 3 * (int64_t)*count);
  MP_LAUNCH(mp_list_ring_faces, owned, ring_mesh->rings, .first_faces = first_faces,
            .corners = corners);
  if (ring_mesh->is_restored) {
    MP_SCRATCH mp_lid *order = mp_order_faces(corners, ring_mesh->rings.points, *count);
    mp_arrays_gather(&(mp_array_ref){&corners, 3 * sizeof *corners}, 1, order, *count, *count);
  }
  return corners;
}

mp_collapse_veto mp_collapse_veto_create(const mp_ring_mesh *ring_mesh,
                                         const mp_collapse_limits *limits,
                                         const mp_ghost_minima *minima, const mp_lid *partners,
                                         const int32_t *stays) {
  const mp_lid owned = ring_mesh->verts.own.count,
               verts = mp_ghost_layers_count(&ring_mesh->verts, MP_PARTNER_LAYERS);
  mp_collapse_veto veto = {ring_mesh, minima, .points = MP_NEW(double, 3 * (int64_t)verts),
                           .names = MP_NEW(mp_gid, verts), .trials = MP_NEW_ZEROED(uint8_t, verts)};
  mp_gid *old_names = MP_NEW(mp_gid, verts);
  MP_LAUNCH(mp_name_ring_verts, verts, ring_mesh->rings.ids, ring_mesh->orbits, old_names);
  MP_LAUNCH(mp_take_kept_names, owned, old_names, partners, stays, veto.names);
  MP_LAUNCH(mp_try_collapses, owned, .rings = ring_mesh->rings, .limits = *limits,
            .partners = partners, .stays = stays, .points = veto.points);
  const mp_layered_array arrays[] = {{veto.points, sizeof(mp_vec), MP_PARTNER_LAYERS},
                                     {veto.names, sizeof(mp_gid), MP_PARTNER_LAYERS}};
  mp_ghost_layers_bcast(&ring_mesh->verts, arrays, MP_COUNT_OF(arrays));
  mp_lid *corners = list_faces(ring_mesh, &veto.face_count);
  veto.faces = (mp_faces){corners,
                          MP_NEW(uint8_t, veto.face_count),
                          {veto.points, veto.names},
                          {ring_mesh->rings.points, old_names}};
  return veto;
}

void mp_collapse_veto_free(mp_collapse_veto *veto) {
  MP_FREE(veto->faces.corners);
  MP_FREE(veto->faces.states);
  MP_FREE(veto->faces.before.names);
  MP_FREE(veto->points);
  MP_FREE(veto->names);
  MP_FREE(veto->trials);
}

mp_gid mp_collapse_veto_run(const mp_collapse_veto *veto, const mp_lid *partners,
                            const int32_t *stays, mp_proposal *proposals, mp_lid count) {
  const mp_ring_mesh *ring_mesh = veto->ring_mesh;
  const mp_lid verts = mp_ghost_layers_count(&ring_mesh->verts, MP_PARTNER_LAYERS);
  MP_LAUNCH(mp_update_trials, verts, .before = veto->faces.before, .partners = partners,
            .stays = stays, .points = veto->points, .names = veto->names, .trials = veto->trials);
  MP_LAUNCH(mp_ask_changed_faces, veto->face_count, veto->faces, partners, veto->trials);
  MP_SCRATCH int32_t *crosses = mp_find_new_crossings(&veto->faces, veto->face_count);
  MP_SCRATCH int64_t *verdicts = MP_NEW(int64_t, verts);
  mp_fill(verdicts, MP_HIGHEST_BYTE, (size_t)verts * sizeof *verdicts);
  MP_LAUNCH(mp_blame_collapses, veto->face_count, veto->faces.corners, crosses, veto->trials,
            verdicts);
  MP_LAUNCH(mp_blame_flat_tets, count, .rings = ring_mesh->rings, .proposals = proposals,
            .points = veto->points, .trials = veto->trials, .verdicts = verdicts);
  mp_ghost_minima_share(veto->minima,
                        &(mp_pooled_array){verdicts, MP_PARTNER_LAYERS, MP_PARTNER_LAYERS}, 1);
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_withdraw_blamed, count, ring_mesh->rings, verdicts,
                                        proposals, ring_mesh->cost_bins));
}
