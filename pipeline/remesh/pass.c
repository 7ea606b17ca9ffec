#include "pipeline/remesh/pass.h"

#include "kernels/array/primitives.h"
#include "kernels/remesh/move_kernels.h"
#include "kernels/remesh/rewrite_kernels.h"
#include "kernels/remesh/upkeep_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/remesh/periodic_changes.h"
#include "pipeline/remesh/wall_crossings.h"

typedef struct {
  mp_remesh *remesh;
  mp_remesh_view view;
  mp_change_kind kind;
  mp_cavity_proposal *proposals;
  int32_t *is_claimant; // The own vertices that have a proposal, or have looked for one.
  mp_tied_verts tied;
} pass;

static void propose(pass *p) {
  const mp_complex *complex = &p->view.complex;
  p->is_claimant = MP_NEW(int32_t, complex->owned);
  MP_LAUNCH(mp_flag_awake, complex->owned, complex->verts, p->kind, p->is_claimant);
  mp_row_map awake = mp_row_map_create(p->is_claimant, NULL, complex->owned);
  p->proposals = MP_NEW(mp_cavity_proposal, complex->owned);
  const mp_proposers proposers = {p->view, awake.new_to_old, p->proposals};
  if (p->kind == MP_SPLIT)
    MP_LAUNCH(mp_propose_splits, awake.new_rows, proposers);
  else if (p->kind == MP_COLLAPSE)
    MP_LAUNCH(mp_propose_cavity_collapses, awake.new_rows, proposers);
  else if (p->kind == MP_SWAP)
    MP_LAUNCH(mp_propose_swaps, awake.new_rows, proposers);
  else
    MP_LAUNCH(mp_propose_moves, awake.new_rows, proposers);
  mp_row_map_free(&awake);
  p->tied = mp_tie_proposals(p->remesh, &p->view, p->kind, p->proposals, p->is_claimant);
}

// Also withdraws the claims that are tied to a loser's.
static void withdraw(const pass *p, const mp_contest *contest, int32_t *has_lost) {
  const mp_index_map *verts = &p->remesh->verts;
  MP_LAUNCH(mp_flag_losers, verts->own.count, contest->states, has_lost);
  mp_tied_verts_share_flags(&p->tied, has_lost);
  MP_LAUNCH(mp_withdraw_claims, verts->own.count, has_lost, contest->states);
  mp_index_map_bcast(verts, contest->states, sizeof *contest->states);
}

static void withdraw_vetoed(const pass *p, const mp_contest *contest) {
  const mp_index_map *verts = &p->remesh->verts;
  const bool may_repeat_edges = p->remesh->has_curves && p->kind != MP_SPLIT;
  if (!may_repeat_edges && !p->remesh->has_images)
    return;
  MP_SCRATCH int32_t *has_lost = MP_NEW_ZEROED(int32_t, mp_index_map_count(verts));
  if (may_repeat_edges) {
    MP_LAUNCH(mp_veto_repeated_edges, verts->own.count, *contest, has_lost);
    mp_index_map_reduce_flags(verts, has_lost);
  }
  withdraw(p, contest, has_lost);
}

static void withdraw_crossing(const pass *p, const mp_contest *contest) {
  while (p->remesh->frozen_walls) {
    MP_SCRATCH int32_t *is_blamed = MP_NEW_ZEROED(int32_t, mp_index_map_count(&p->remesh->verts));
    if (!mp_blame_crossing_changes(p->remesh->frozen_walls, contest, is_blamed))
      return;
    MP_LAUNCH(mp_put_blamed_to_sleep, contest->complex.owned, is_blamed, p->kind,
              contest->complex.verts);
    withdraw(p, contest, is_blamed);
  }
}

static void choose_winners(const pass *p, mp_contest *contest, const mp_row_map *claimants) {
  enum { STEPS = 5 }; // Three that find winners, and two between that retire their rivals.
  const mp_index_map *verts = &p->remesh->verts;
  const mp_array_ref arrays[] = {{&contest->claims, sizeof *contest->claims},
                                 {&contest->states, sizeof *contest->states}};
  mp_index_map_bcast_all(verts, arrays, MP_COUNT_OF(arrays));
  MP_SCRATCH uint8_t *next = MP_NEW(uint8_t, claimants->new_rows);
  for (int step = 0; step < STEPS; step++) {
    MP_LAUNCH(mp_contest_claims, claimants->new_rows, *contest, claimants->new_to_old, next);
    mp_place_into(contest->states, next, sizeof *next, claimants->new_to_old, claimants->new_rows);
    mp_index_map_bcast(verts, contest->states, sizeof *contest->states);
  }
  withdraw_vetoed(p, contest);
  withdraw_crossing(p, contest);
}

static mp_pass_result rewrite(const pass *p, const mp_contest *contest,
                              const mp_row_map *claimants) {
  const mp_complex *old = &contest->complex;
  mp_complex *next = &p->remesh->complex;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, MP_MAX(old->owned, old->cell_count));
  const int of_winners = p->kind == MP_SPLIT ? 2 : p->kind == MP_SWAP;
  const uint64_t own = MP_LAUNCH(mp_count_vert_copies, old->owned, *contest, of_winners, counts);
  uint64_t all[] = {own & UINT32_MAX, own >> 32};
  mp_comm_reduce_each(MP_OP_SUM, all, MP_COUNT_OF(all));
  const mp_pass_result result = {(mp_gid)all[0], (mp_gid)all[1]};
  if (result.changes == 0)
    return result;
  mp_row_map verts = p->kind == MP_SWAP ? (mp_row_map){.new_rows = old->owned}
                                        : mp_row_map_create(counts, NULL, old->owned);
  if (p->kind != MP_SWAP) {
    next->owned = verts.new_rows;
    next->verts = mp_gather(old->verts, sizeof *old->verts, verts.new_to_old, next->owned);
    next->points = mp_gather(old->points, sizeof(mp_vec), verts.new_to_old, next->owned);
    next->metrics = mp_gather(old->metrics, (size_t)old->metric_width * sizeof(double),
                              verts.new_to_old, next->owned);
  }
  if (p->kind == MP_SPLIT)
    MP_LAUNCH(mp_make_split_verts, claimants->new_rows, .contest = *contest,
              .background = p->view.background, .claimants = claimants->new_to_old,
              .vert_to_new = verts.old_to_new, .salt = p->view.rules.salt, .next = *next);
  MP_FREE(next->star_cells);

  MP_LAUNCH(mp_count_cell_copies, old->cell_count, *contest, counts);
  mp_row_map cells = mp_row_map_create(counts, NULL, old->cell_count);
  MP_FREE(counts);
  next->cell_count = cells.new_rows;
  next->cells = MP_NEW(mp_simplex, cells.new_rows);
  MP_LAUNCH(mp_rewrite_cells, cells.new_rows, .contest = *contest, .new_to_old = cells.new_to_old,
            .vert_to_new = verts.old_to_new, .ghost_shift = next->owned - old->owned,
            .cells = next->cells);
  mp_row_map_free(&cells);
  mp_free(old->cells);
  if (p->kind != MP_SWAP) {
    mp_free(old->verts);
    mp_free(old->points);
    mp_free(old->metrics);
  }
  mp_remesh_share_new_cells(p->remesh, verts.old_to_new);
  mp_row_map_free(&verts);
  mp_remesh_build_stars(p->remesh);
  return result;
}

static mp_pass_result change_cells(const pass *p, int32_t **is_touched) {
  const mp_complex *complex = &p->view.complex;
  const mp_lid count = mp_index_map_count(&p->remesh->verts);
  mp_contest contest = {*complex, p->proposals, MP_NEW(mp_claim, count), MP_NEW(uint8_t, count)};
  MP_LAUNCH(mp_make_claims, complex->owned, contest, p->view.rules.salt, p->is_claimant);
  mp_row_map claimants = mp_row_map_create(p->is_claimant, NULL, complex->owned);
  mp_pass_result result = {0};
  if (mp_comm_sum(claimants.new_rows) > 0) {
    choose_winners(p, &contest, &claimants);
    result = rewrite(p, &contest, &claimants);
  }
  mp_row_map_free(&claimants);
  mp_free(contest.claims);
  mp_free(contest.states);
  if (result.changes > 0)
    *is_touched = mp_remesh_rescore(p->remesh, false);
  return result;
}

static mp_gid move_verts(const pass *p, bool metric_varies, int32_t **is_touched) {
  mp_complex *complex = &p->remesh->complex;
  const mp_index_map *verts = &p->remesh->verts;
  const mp_lid count = mp_index_map_count(verts);
  const size_t metric_bytes = (size_t)complex->metric_width * sizeof(double);
  MP_SCRATCH double *old_points = mp_duplicate(complex->points, count, sizeof(mp_vec)),
                    *old_metrics =
                        metric_varies ? mp_duplicate(complex->metrics, count, metric_bytes) : NULL;
  MP_SCRATCH uint8_t *motions = MP_NEW(uint8_t, count);
  MP_SCRATCH float *floors = MP_NEW(float, count);
  const mp_moves moves = {p->view, old_points, old_metrics, motions, floors};
  MP_SCRATCH int32_t *must_return = MP_NEW_ZEROED(int32_t, count);
  uint64_t spoilt =
      MP_LAUNCH(mp_begin_moves, complex->owned, moves, p->is_claimant, p->proposals, must_return);
  const mp_array_ref arrays[] = {{&motions, sizeof *motions},
                                 {&floors, sizeof *floors},
                                 {&complex->points, sizeof(mp_vec)},
                                 {&complex->metrics, metric_bytes}};
  mp_index_map_bcast_all(verts, arrays, MP_COUNT_OF(arrays) - !metric_varies);
  for (;; spoilt = 0) {
    spoilt += MP_LAUNCH(mp_check_moved_cells, complex->cell_count, moves, must_return);
    if (p->remesh->has_curves || complex->dimension == 2)
      spoilt += MP_LAUNCH(mp_check_moved_walls, complex->cell_count, moves, must_return);
    if (mp_comm_sum((int64_t)spoilt) == 0 &&
        !(p->remesh->frozen_walls &&
          mp_blame_crossing_moves(p->remesh->frozen_walls, &moves, verts, must_return)))
      break;
    mp_tied_verts_share_flags(&p->tied, must_return);
    mp_index_map_bcast(verts, must_return, sizeof *must_return);
    MP_LAUNCH(mp_return_movers, count, moves, must_return);
  }
  *is_touched = MP_NEW(int32_t, complex->owned);
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_end_moves, complex->owned, moves, *is_touched));
}

mp_pass_result mp_remesh_pass(mp_remesh *remesh, mp_backdrop *backdrop, mp_change_kind kind,
                              const mp_pass_rules *rules) {
  pass p = {remesh, {remesh->complex, backdrop->background, *rules}, .kind = kind};
  propose(&p);
  MP_SCRATCH int32_t *is_touched = NULL;
  const mp_pass_result result =
      kind == MP_MOVE
          ? (mp_pass_result){.changes = move_verts(&p, backdrop->metric_width > 0, &is_touched)}
          : change_cells(&p, &is_touched);
  mp_tied_verts_free(&p.tied);
  mp_free(p.proposals);
  mp_free(p.is_claimant);
  if (mp_backend()->is_checking &&
      MP_LAUNCH(mp_count_invalid_stars, remesh->complex.owned, remesh->complex))
    mp_fail(MP_RUN_FAILED, "adapt made an invalid mesh in a pass of kind %d; please report this",
            (int)kind);
  if (result.changes > 0)
    mp_backdrop_follow(backdrop, remesh, is_touched);
  return result;
}
