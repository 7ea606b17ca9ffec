// Making the changes that have won, as a compaction: each vertex and cell has a count of 0, 1 or 2.
#pragma once

#include "kernels/remesh/metric_lookup.h"
#include "kernels/remesh/select_kernels.h"

// The corner whose change takes in the cell, or MP_NO_VERT.
MP_INLINE mp_lid mp_winner_of(const mp_contest *contest, const mp_simplex *cell) {
  mp_lid winner = MP_NO_VERT;
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++) {
    const mp_lid vert = cell->verts[corner];
    if (vert >= 0 && contest->states[vert] == MP_WON && mp_claim_covers(contest, vert, cell))
      winner = vert;
  }
  return winner;
}

MP_INLINE bool mp_touches_own(const mp_complex *complex, const mp_simplex *cell) {
  const uint32_t owned = (uint32_t)complex->owned;
  return ((uint32_t)cell->verts[0] < owned) | ((uint32_t)cell->verts[1] < owned) |
         ((uint32_t)cell->verts[2] < owned) | ((uint32_t)cell->verts[3] < owned);
}

typedef struct {
  mp_contest contest;
  int of_winners;
  int32_t *counts;
} mp_count_vert_copies_args;

// Counts the winners, plus 2^32 for each that is urgent.
MP_REDUCER(mp_count_vert_copies, MP_OP_SUM, vert) {
  const bool has_won = a->contest.states[vert] == MP_WON;
  a->counts[vert] = has_won ? a->of_winners : 1;
  return has_won ? (uint64_t)(a->contest.proposals[vert].urgency >= 3) << 32 | 1 : 0;
}

typedef struct {
  mp_contest contest;
  int32_t *counts;
} mp_count_cell_copies_args;

// The winner's rank makes a cell's children, and sends them to the others.
MP_KERNEL(mp_count_cell_copies, at) {
  const mp_contest *contest = &a->contest;
  const mp_simplex *cell = &contest->complex.cells[at];
  const mp_lid winner = mp_winner_of(contest, cell);
  if (winner < 0 || winner >= contest->complex.owned)
    a->counts[at] = winner < 0 && mp_touches_own(&contest->complex, cell);
  else
    a->counts[at] = mp_children_of(cell, winner, contest->proposals[winner].end,
                                   contest->proposals[winner].apex);
}

typedef struct {
  mp_contest contest;
  const mp_lid *new_to_old;
  const mp_lid *vert_to_new; // Of the own vertices, or NULL if they stay. A new one is next.
  mp_lid ghost_shift;
  mp_simplex *cells;
} mp_rewrite_cells_args;

MP_KERNEL(mp_rewrite_cells, at) {
  const mp_contest *contest = &a->contest;
  mp_simplex cell = contest->complex.cells[a->new_to_old[at]];
  const mp_lid winner = mp_winner_of(contest, &cell);
  mp_lid replaced = MP_NO_VERT, apex = MP_NO_VERT;
  if (winner >= 0) {
    const bool is_second = at > 0 && a->new_to_old[at - 1] == a->new_to_old[at];
    replaced = is_second ? contest->proposals[winner].end : winner;
    apex = contest->proposals[winner].apex;
    cell.score = -1;
  }
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++) {
    if (cell.verts[corner] < 0)
      continue;
    const bool is_apex = cell.verts[corner] == replaced, is_new = is_apex && apex < 0;
    const mp_lid vert = is_new ? winner : is_apex ? apex : cell.verts[corner];
    cell.verts[corner] = vert >= contest->complex.owned ? vert + a->ghost_shift
                         : a->vert_to_new               ? a->vert_to_new[vert] + is_new
                                                        : vert;
  }
  a->cells[at] = cell;
}

typedef struct {
  mp_contest contest;
  mp_background background;
  const mp_lid *claimants, *vert_to_new;
  uint64_t salt;
  mp_complex next; // Each new vertex is a copy of its proposer so far.
} mp_make_split_verts_args;

MP_KERNEL(mp_make_split_verts, at) {
  const mp_complex *old = &a->contest.complex;
  const mp_lid vert = a->claimants[at];
  if (a->contest.states[vert] != MP_WON)
    return;
  const mp_cavity_proposal *proposal = &a->contest.proposals[vert];
  const mp_host_stratum in = mp_stratum_at(old, mp_star_of(old, vert), proposal->end);
  const int64_t row = a->vert_to_new[vert] + 1;
  mp_vertex *vertex = &a->next.verts[row];
  vertex->id = MP_FIRST_NEW_ID | (mp_gid)(mp_hash_pair((uint64_t)vertex->id, a->salt) >> 3);
  vertex->orbit = mp_hash_pair(vertex->orbit, a->salt);
  vertex->images = (uint16_t)mp_images_of_change(old, vert, proposal->end);
  vertex->stratum = (uint8_t)in.dimension;
  vertex->is_held = false;
  vertex->has_moved = true;
  mp_vec_put(a->next.points, row, proposal->point);
  double metric[MP_TENSOR_WIDTH] = {0};
  mp_halve_edge(old->metric_width, mp_site_of(old, vert), mp_site_of(old, proposal->end), metric);
  mp_look_up_metric(&a->background, old->metric_width, in, proposal->point, metric);
  for (int value = 0; value < old->metric_width; value++)
    a->next.metrics[row * old->metric_width + value] = metric[value];
}
