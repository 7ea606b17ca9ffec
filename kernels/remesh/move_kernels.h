// All vertices move at once, each as if its neighbours stayed. Where that spoils a cell, its
// corners go back, one after another.
#pragma once

#include "kernels/remesh/metric_lookup.h"
#include "kernels/remesh/steps.h"

typedef struct {
  mp_proposers proposers;
} mp_propose_moves_args;

MP_KERNEL(mp_propose_moves, at) {
  const mp_lid vert = a->proposers.awake[at];
  mp_file_proposal(&a->proposers, vert, MP_MOVE, mp_best_move(&a->proposers.view, vert));
}

typedef enum { MP_STILL, MP_MOVED, MP_JUST_MOVED, MP_JUST_RETURNED } mp_motion;

typedef struct {
  mp_remesh_view view; // With the new points and metrics.
  const double *old_points, *old_metrics;
  uint8_t *motions;
  float *floors; // Of those that move.
} mp_moves;

typedef struct {
  mp_moves moves;
  const int32_t *is_claimant;
  const mp_cavity_proposal *proposals;
  int32_t *must_return;
} mp_begin_moves_args;

// Moves the vertices. One whose metric gets much coarser must return, or the mesh would lose the
// fine spot that it leaves. Counts those.
MP_REDUCER(mp_begin_moves, MP_OP_SUM, vert) {
  const mp_complex *complex = &a->moves.view.complex;
  const mp_cavity_proposal *proposal = &a->proposals[vert];
  const bool moves = a->is_claimant[vert] && proposal->verdict != MP_REFUSED;
  a->moves.motions[vert] = moves ? MP_JUST_MOVED : MP_STILL;
  a->moves.floors[vert] = moves ? proposal->needed : 0;
  if (moves)
    mp_vec_put(complex->points, vert, proposal->point);
  if (!moves || !a->moves.old_metrics)
    return 0;
  const int width = complex->metric_width;
  const double *old = a->moves.old_metrics + vert * width;
  double *metric = complex->metrics + vert * width;
  mp_look_up_metric(&a->moves.view.background, width,
                    mp_stratum_at(complex, mp_star_of(complex, vert), (mp_lid)vert),
                    proposal->point, metric);
  a->must_return[vert] = width == MP_SIZE_WIDTH ? metric[0] > 1.5 * old[0] : 8 * metric[6] < old[6];
  return (uint64_t)a->must_return[vert];
}

MP_INLINE bool mp_is_on_its_way(const mp_moves *moves, mp_lid vert) {
  return vert >= 0 && (moves->motions[vert] == MP_MOVED || moves->motions[vert] == MP_JUST_MOVED);
}

// The mover that goes back first: that with the best star.
MP_INLINE mp_lid mp_least_needed_mover(const mp_moves *moves, const mp_simplex *cell, int *movers,
                                       float *floor) {
  const mp_vertex *verts = moves->view.complex.verts;
  mp_lid chosen = MP_NO_VERT;
  for (int corner = 0; corner < 4; corner++) {
    const mp_lid vert = cell->verts[corner];
    if (!mp_is_on_its_way(moves, vert))
      continue;
    ++*movers;
    *floor = MP_MIN(*floor, moves->floors[vert]);
    if (chosen < 0 || moves->floors[vert] > moves->floors[chosen] ||
        (moves->floors[vert] == moves->floors[chosen] &&
         mp_hash_pair((uint64_t)verts[vert].id, moves->view.rules.salt) >
             mp_hash_pair((uint64_t)verts[chosen].id, moves->view.rules.salt)))
      chosen = vert;
  }
  return chosen;
}

MP_INLINE bool mp_motion_is_news(const mp_moves *moves, const mp_simplex *cell) {
  int most = 0;
  MP_UNROLLED
  for (int corner = 0; corner < 4; corner++)
    most = MP_MAX(most, cell->verts[corner] < 0 ? 0 : moves->motions[cell->verts[corner]]);
  return most >= MP_JUST_MOVED;
}

typedef struct {
  mp_moves moves;
  int32_t *must_return;
} mp_check_moved_cells_args, mp_check_moved_walls_args;

// Scores the cells that have changed, and counts the spoilt ones.
MP_REDUCER(mp_check_moved_cells, MP_OP_SUM, at) {
  const mp_complex *complex = &a->moves.view.complex;
  mp_simplex *cell = &complex->cells[at];
  if (!mp_is_top_cell(complex, cell) || !mp_motion_is_news(&a->moves, cell))
    return 0;
  mp_site corners[4];
  mp_corners_of(complex, cell, corners);
  cell->score = (float)mp_score_of(complex, corners);
  int movers = 0;
  float floor = 1;
  const mp_lid mover = mp_least_needed_mover(&a->moves, cell, &movers, &floor);
  if (mover < 0 || mover >= complex->owned || (cell->score >= floor && cell->score > 0))
    return 0;
  mp_atomic_raise(&a->must_return[mover]);
  return 1;
}

// Counts the spoilt walls that have several movers. A single mover has checked its walls already.
MP_REDUCER(mp_check_moved_walls, MP_OP_SUM, at) {
  const mp_remesh_view *view = &a->moves.view;
  const mp_simplex *cell = &view->complex.cells[at];
  if (cell->verts[3] >= 0 || cell->label & MP_IS_FACET || !mp_motion_is_news(&a->moves, cell))
    return 0;
  int movers = 0;
  float floor = 1;
  const mp_lid mover = mp_least_needed_mover(&a->moves, cell, &movers, &floor);
  if (movers < 2 || mover >= view->complex.owned)
    return 0;
  mp_site before[4], after[4];
  mp_background_corners(a->moves.old_points, cell, before);
  mp_corners_of(&view->complex, cell, after);
  if (mp_keeps_shape(&view->background, cell, before, after, view->rules.max_distance))
    return 0;
  mp_atomic_raise(&a->must_return[mover]);
  return 1;
}

typedef struct {
  mp_moves moves;
  int32_t *must_return;
} mp_return_movers_args;

MP_KERNEL(mp_return_movers, vert) {
  const mp_complex *complex = &a->moves.view.complex;
  const bool is_on_its_way = mp_is_on_its_way(&a->moves, (mp_lid)vert);
  const bool returns = is_on_its_way && a->must_return[vert];
  a->moves.motions[vert] = returns ? MP_JUST_RETURNED : is_on_its_way ? MP_MOVED : MP_STILL;
  a->must_return[vert] = 0;
  if (!returns)
    return;
  mp_vec_put(complex->points, vert, mp_vec_at(a->moves.old_points, vert));
  for (int64_t at = vert * complex->metric_width;
       a->moves.old_metrics && at < (vert + 1) * complex->metric_width; at++)
    complex->metrics[at] = a->moves.old_metrics[at];
}

typedef struct {
  mp_moves moves;
  int32_t *is_touched;
} mp_end_moves_args;

// Touches the own vertices beside one that has moved, and counts those.
MP_REDUCER(mp_end_moves, MP_OP_SUM, vert) {
  const mp_complex *complex = &a->moves.view.complex;
  const bool has_moved = mp_is_on_its_way(&a->moves, (mp_lid)vert);
  const mp_star star = mp_star_of(complex, vert);
  bool is_touched = has_moved;
  for (int at = 0; at < 4 * star.count && !is_touched; at++)
    is_touched = mp_is_on_its_way(&a->moves, complex->cells[star.cells[at >> 2]].verts[at & 3]);
  a->is_touched[vert] = is_touched;
  complex->verts[vert].has_moved |= has_moved;
  complex->verts[vert].awake |= is_touched ? MP_WIDE_AWAKE : 0;
  return has_moved;
}
