#include "pipeline/remesh/periodic_changes.h"

#include "kernels/array/primitives.h"
#include "kernels/remesh/periodic_changes_kernels.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/duplicates.h"

static int32_t *find_directions(const mp_mesh *mesh) {
  mp_outline outline = mp_outline_create(mesh);
  mp_images images = mp_images_find(mesh, &outline.side, true);
  int32_t *directions = MP_NEW_ZEROED(int32_t, mesh->verts.own.count);
  MP_LAUNCH(mp_note_directions, images.asked.new_rows, .queries = images.queries,
            .asked = images.asked.new_to_old, .point_to_vert = outline.point_to_vert,
            .matches = images.matches, .directions = directions);
  mp_images_free(&images);
  mp_outline_free(&outline);
  return directions;
}

void mp_remesh_find_images(mp_remesh *remesh, const mp_mesh *mesh) {
  mp_orbits orbits = mp_mesh_find_orbits(mesh);
  remesh->has_images = orbits.exist;
  if (!orbits.exist)
    return;
  remesh->periodicity = mesh->schema.periodicity;
  remesh->matching_tolerance = orbits.tolerance;
  const mp_lid members = orbits.members.rows;
  MP_SCRATCH int32_t *directions = find_directions(mesh);
  MP_SCRATCH mp_gid *ids =
      mp_gather(mp_mesh_overlap(mesh)->ids, sizeof *ids, orbits.member_to_row, members);
  MP_SCRATCH mp_gid *least_ids = mp_equivalence_least(&orbits.members, ids);
  MP_LAUNCH(mp_name_orbits, members, .member_to_vert = orbits.member_to_row,
            .member_to_orbit = orbits.members.row_to_label, .least_ids = least_ids,
            .directions = directions, .verts = remesh->complex.verts);
  mp_orbits_free(&orbits);
  mp_index_map_bcast(&remesh->verts, remesh->complex.verts, sizeof(mp_vertex));
}

static mp_tied_verts gather_orbits(const mp_complex *complex) {
  MP_SCRATCH int32_t *has_images = MP_NEW(int32_t, complex->owned);
  MP_LAUNCH(mp_flag_periodic_verts, complex->owned, complex->verts, has_images);
  const mp_row_map members = mp_row_map_create(has_images, NULL, complex->owned);
  mp_free(members.old_to_new);
  const mp_lid count = members.new_rows;
  MP_SCRATCH uint64_t *names = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_list_orbit_names, count, complex->verts, members.new_to_old, names);
  mp_distribution own = mp_distribution_from_count(count);
  MP_SCRATCH mp_gid *firsts =
      mp_find_duplicates(&(mp_row_keys){mp_ragged_uniform(count, 1), .words = names}, own.first);
  mp_distribution_free(&own);
  return (mp_tied_verts){true, members.new_to_old, mp_equivalence_create(count, firsts, count),
                         MP_NEW(int32_t, count)};
}

void mp_remesh_tie_metrics(const mp_remesh *remesh) {
  if (!remesh->has_images)
    return;
  mp_tied_verts tied = gather_orbits(&remesh->complex);
  const mp_lid count = tied.orbits.rows;
  const int width = remesh->complex.metric_width;
  MP_SCRATCH int64_t *keys = MP_NEW(int64_t, count);
  MP_SCRATCH double *finest =
      MP_NEW_ZEROED(double, mp_index_map_count(&tied.orbits.labels) * (int64_t)width);
  mp_metric_ties ties = {remesh->complex,     remesh->periodicity,      remesh->matching_tolerance,
                         tied.member_to_vert, tied.orbits.row_to_label, keys,
                         .finest = finest};
  MP_LAUNCH(mp_rank_tied_metrics, count, ties);
  MP_SCRATCH const int64_t *least_keys = ties.least_keys = mp_equivalence_least(&tied.orbits, keys);
  MP_LAUNCH(mp_publish_finest_metrics, count, ties);
  mp_index_map_allreduce(&tied.orbits.labels, (int64_t *)finest, width,
                         MP_OP_SUM); // All but one are zeros.
  MP_LAUNCH(mp_take_finest_metrics, count, ties);
  mp_tied_verts_free(&tied);
}

mp_tied_verts mp_tie_proposals(const mp_remesh *remesh, const mp_remesh_view *view,
                               mp_change_kind kind, mp_cavity_proposal *proposals,
                               int32_t *is_claimant) {
  if (!remesh->has_images)
    return (mp_tied_verts){0};
  const mp_tied_verts tied = gather_orbits(&view->complex);
  const mp_lid count = tied.orbits.rows;
  MP_SCRATCH int64_t *bids = MP_NEW(int64_t, count), *objections = MP_NEW(int64_t, count);
  MP_SCRATCH mp_lead *leads = MP_NEW_ZEROED(mp_lead, mp_index_map_count(&tied.orbits.labels));
  mp_tying tying = {.view = *view,
                    .kind = kind,
                    .periodicity = remesh->periodicity,
                    .tolerance = remesh->matching_tolerance,
                    .member_to_vert = tied.member_to_vert,
                    .member_to_orbit = tied.orbits.row_to_label,
                    .proposals = proposals,
                    .is_claimant = is_claimant,
                    .bids = bids,
                    .leads = leads,
                    .takes_part = tied.takes_part};
  MP_LAUNCH(mp_bid_to_lead, count, tying);
  MP_SCRATCH const int64_t *least_bids = tying.least_bids =
      mp_equivalence_least(&tied.orbits, bids);
  MP_LAUNCH(mp_publish_leads, count, tying);
  mp_index_map_allreduce(&tied.orbits.labels, (int64_t *)leads, sizeof *leads / sizeof(int64_t),
                         MP_OP_SUM); // All but one are zeros.
  MP_LAUNCH(mp_follow_leads, count, tying, objections);
  MP_SCRATCH int64_t *of_orbits = mp_equivalence_share_sum(&tied.orbits, objections);
  MP_LAUNCH(mp_drop_disputed, count, tying, of_orbits);
  return tied;
}

void mp_tied_verts_free(mp_tied_verts *tied) {
  MP_FREE(tied->member_to_vert);
  MP_FREE(tied->takes_part);
  mp_equivalence_free(&tied->orbits);
}

void mp_tied_verts_share_flags(const mp_tied_verts *tied, int32_t *flags) {
  if (!tied->exist)
    return;
  const mp_lid count = tied->orbits.rows;
  MP_SCRATCH int64_t *own = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_trade_tied_flags, count, tied->member_to_vert, tied->takes_part, flags,
            .counts = own);
  MP_SCRATCH int64_t *raised = mp_equivalence_share_sum(&tied->orbits, own);
  MP_LAUNCH(mp_trade_tied_flags, count, .member_to_vert = tied->member_to_vert,
            .takes_part = tied->takes_part, .flags = flags, .counts = raised, .gives = true);
}
