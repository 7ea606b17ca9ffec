#include "pipeline/adapt/periodic_collapse.h"

#include "kernels/array/primitives.h"

void mp_rim_add_candidates(const mp_ring_mesh *ring_mesh, int32_t *is_candidate) {
  if (ring_mesh->has_orbits)
    MP_LAUNCH(mp_flag_periodic_ridges, ring_mesh->verts.own.count, ring_mesh->orbits,
              ring_mesh->rings.classes, NULL, is_candidate);
}

static void settle(const mp_rim_pass *pass, const int64_t *objects, bool is_final) {
  MP_SCRATCH int64_t *objections = mp_equivalence_share_sum(&pass->members, objects);
  MP_LAUNCH(mp_settle_wishes, pass->members.rows, pass->proposals, pass->best_wishes, objections,
            is_final);
}

mp_rim_pass mp_rim_pass_begin(const mp_ring_mesh *ring_mesh, const mp_collapse_limits *limits,
                              mp_proposal *proposals, mp_lid count) {
  if (!ring_mesh->has_orbits)
    return (mp_rim_pass){0};
  MP_SCRATCH int32_t *is_member = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_periodic_ridges, count, ring_mesh->orbits, ring_mesh->rings.classes, proposals,
            is_member);
  const mp_row_map map = mp_row_map_create(is_member, NULL, count);
  mp_free(map.old_to_new);
  const mp_lid members = map.new_rows;
  mp_lid *verts = MP_NEW(mp_lid, members);
  MP_LAUNCH(mp_list_proposers, members, proposals, map.new_to_old, verts);
  MP_SCRATCH mp_gid *labels = mp_gather(ring_mesh->orbits, sizeof *labels, verts, members);
  mp_rim_pass pass = {
      true, .members = mp_equivalence_create(ring_mesh->own_orbit_labels, labels, members)};
  pass.proposals = (mp_rim_proposals){.rings = ring_mesh->rings,
                                      .orbits = ring_mesh->orbits,
                                      .cost_bins = ring_mesh->cost_bins,
                                      .proposals = proposals,
                                      .member_to_proposal = map.new_to_old,
                                      .member_to_vert = verts,
                                      .member_to_orbit = pass.members.row_to_label};

  MP_SCRATCH int64_t *listed = MP_NEW(int64_t, members);
  MP_LAUNCH(mp_list_wishes, members, pass.proposals, NULL, listed);
  pass.best_wishes = mp_equivalence_least(&pass.members, listed);
  MP_LAUNCH(mp_list_wishes, members, pass.proposals, pass.best_wishes, listed);
  MP_SCRATCH int64_t *targets = mp_equivalence_share_sum(&pass.members, listed);
  MP_LAUNCH(mp_follow_wishes, members, .rim = pass.proposals, .limits = *limits,
            .best_wishes = pass.best_wishes, .targets = targets, .objects = listed);
  settle(&pass, listed, false);
  return pass;
}

void mp_rim_pass_settle(const mp_rim_pass *pass) {
  if (!pass->exists)
    return;
  MP_SCRATCH int64_t *objects = MP_NEW(int64_t, pass->members.rows);
  MP_LAUNCH(mp_flag_unchosen, pass->members.rows, pass->proposals, objects);
  settle(pass, objects, true);
}

void mp_rim_pass_free(mp_rim_pass *pass) {
  mp_free(pass->proposals.member_to_proposal);
  mp_free(pass->proposals.member_to_vert);
  mp_free(pass->best_wishes);
  mp_equivalence_free(&pass->members);
}
