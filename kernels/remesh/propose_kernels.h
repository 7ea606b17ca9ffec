// Each vertex that is awake proposes its best split, collapse or swap.
#pragma once

#include "kernels/remesh/cavity.h"

typedef struct {
  mp_vec point; // Of a new apex.
  mp_lid end, apex;
  float needed; // The least score that a periodic image may be left with.
  uint8_t urgency, verdict;
} mp_cavity_proposal;

MP_INLINE mp_cavity_proposal mp_no_proposal(void) {
  const mp_cavity_proposal none = {{0, 0, 0}, MP_NO_VERT, MP_NO_VERT, 0, 0, MP_REFUSED};
  return none;
}

MP_INLINE mp_cavity_proposal mp_propose_change(const mp_change *change, double needed, int urgency,
                                               mp_verdict verdict) {
  const mp_cavity_proposal proposal = {change->site.point, change->end,      change->apex,
                                       (float)needed,      (uint8_t)urgency, (uint8_t)verdict};
  return proposal;
}

// A few classes only: with many, long chains of proposals would wait for each other.
MP_INLINE int mp_urgency_of(double ratio) {
  const double square = ratio * ratio;
  return square < 1 ? 0 : (int)MP_MIN((mp_bits_of(square) >> 52) - 1023, 60);
}

// The neighbours with the lowest keys, and of those the lowest ids.
enum { MP_SHORTLIST = 6 };
typedef struct {
  int count;
  mp_lid verts[MP_SHORTLIST];
  double keys[MP_SHORTLIST];
} mp_shortlist;

MP_INLINE void mp_shortlist_offer(const mp_complex *complex, mp_shortlist *list, mp_lid vert,
                                  double key) {
  int at = 0;
  while (at < list->count && list->verts[at] != vert)
    at++;
  if (at < list->count && list->keys[at] <= key)
    return;
  list->count += at == list->count && at < MP_SHORTLIST;
  for (; at > 0 && (key < list->keys[at - 1] ||
                    (key == list->keys[at - 1] &&
                     complex->verts[vert].id < complex->verts[list->verts[at - 1]].id));
       at--)
    if (at < MP_SHORTLIST) {
      list->verts[at] = list->verts[at - 1];
      list->keys[at] = list->keys[at - 1];
    }
  if (at < MP_SHORTLIST) {
    list->verts[at] = vert;
    list->keys[at] = key;
  }
}

// Each edge is looked at from one end; on a periodic side from both, as one may be on the axis.
MP_INLINE bool mp_looks_after(const mp_complex *complex, mp_lid vert, mp_lid end) {
  const mp_vertex *own = &complex->verts[vert], *other = &complex->verts[end];
  const uint64_t mixed = (uint64_t)(own->id ^ other->id) * 0x9e3779b97f4a7c15U;
  return (own->id < other->id) == (mixed >> 63) || own->images & other->images;
}

MP_INLINE bool mp_edge_is_held(const mp_complex *complex, mp_lid vert, mp_lid end, int dimension) {
  return dimension < complex->dimension && complex->verts[vert].is_held &&
         complex->verts[end].is_held;
}

typedef struct {
  double shortest, longest;
} mp_length_range;

// Of the edges from the apex to the rim of the cavity.
MP_INLINE mp_length_range mp_lengths_after(const mp_complex *complex, mp_star cells,
                                           const mp_change *change) {
  mp_length_range range = {(double)INFINITY, 0};
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, cells, change->vert);
  for (mp_lid other; mp_walk_next(complex, &walk, &other);)
    if (other != change->end && other != change->apex) {
      const double length =
          mp_edge_length(complex->metric_width, change->site, mp_site_of(complex, other));
      range.shortest = MP_MIN(range.shortest, length);
      range.longest = MP_MAX(range.longest, length);
    }
  return range;
}

// The cells round an edge, or the whole star if there are too many to list.
enum { MP_MOST_IN_A_RING = 16 };

MP_INLINE mp_star mp_ring_of(const mp_complex *complex, mp_star star, mp_lid end,
                             mp_lid room[MP_MOST_IN_A_RING]) {
  mp_star ring = {room, 0};
  for (int at = 0; at < star.count; at++)
    if (mp_has_corner(&complex->cells[star.cells[at]], end)) {
      if (ring.count == MP_MOST_IN_A_RING)
        return star;
      room[ring.count++] = star.cells[at];
    }
  return ring;
}

// Returns how far along the edge its halves are equal, and a guess at the metric there.
MP_INLINE double mp_halve_edge(int width, mp_site from, mp_site to,
                               double metric[MP_TENSOR_WIDTH]) {
  const mp_vec edge = mp_vec_sub(to.point, from.point);
  const double a = sqrt(mp_length_in(width, from.metric, edge)),
               b = sqrt(mp_length_in(width, to.metric, edge));
  const double part = a == b ? 0.5 : MP_MIN(MP_MAX(b / (a + b), 0.1), 0.9);
  metric[0] = from.metric[0] + part * (to.metric[0] - from.metric[0]);
  if (width == MP_TENSOR_WIDTH) {
    const mp_tensor first = mp_tensor_at(from.metric), last = mp_tensor_at(to.metric);
    const mp_tensor of_first = mp_tensor_scale(1 - part, &first);
    const mp_tensor blend = mp_tensor_add(&of_first, part, &last);
    const mp_tensor fitted =
        mp_tensor_scale(a * a * b * b / mp_tensor_square(&blend, edge), &blend);
    mp_metric_put(metric, &fitted);
  }
  return part;
}

// A long edge must go whatever that does to its cells, or the mesh would stall.
MP_INLINE double mp_needed_for_split(const mp_pass_rules *rules, double before, double length) {
  if (length >= 2 && length > rules->split_above)
    return MP_MIN(before / 8, MP_SCORE_OF(0.01));
  if (!rules->splits_poor_cells || before >= rules->floor)
    return MP_MIN(before, rules->floor);
  // While there are passes to follow, a poor cell may get worse first.
  return length > 1 && rules->split_above < 2 ? before / 3 : 1.2 * before;
}

MP_INLINE mp_cavity_proposal mp_try_split(const mp_remesh_view *view, mp_star star, mp_lid vert,
                                          mp_lid end, double length) {
  const mp_complex *complex = &view->complex;
  mp_lid room[MP_MOST_IN_A_RING];
  const mp_star ring = mp_ring_of(complex, star, end, room);
  const mp_host_stratum in = mp_stratum_at(complex, ring, end);
  const mp_site from = mp_site_of(complex, vert), to = mp_site_of(complex, end);
  double metric[MP_TENSOR_WIDTH];
  const double part = mp_halve_edge(complex->metric_width, from, to, metric);
  mp_change change = {
      vert,
      end,
      MP_NO_VERT,
      {mp_vec_add(from.point, mp_vec_scale(part, mp_vec_sub(to.point, from.point))), metric}};
  if (!mp_settle_point(view, in, &change.site.point))
    return mp_no_proposal();
  const double before = mp_least_score(complex, ring, end);
  const double needed = mp_needed_for_split(&view->rules, before, length);
  const bool is_poor = view->rules.splits_poor_cells && before < view->rules.floor;
  if (length <= view->rules.split_above && !is_poor)
    return mp_no_proposal();
  // A longer edge beside it goes first, as in Rivara's bisection, or slivers would pile up.
  const mp_length_range range = mp_lengths_after(complex, ring, &change);
  if (range.longest > length || (length < 2 && range.shortest < 0.55 && !is_poor) ||
      mp_score_after(complex, ring, &change, needed) == 0)
    return mp_no_proposal();
  return mp_propose_change(&change, needed, mp_urgency_of(length),
                           mp_judge_walls(view, ring, &change));
}

MP_INLINE mp_cavity_proposal mp_best_split(const mp_remesh_view *view, mp_lid vert) {
  const mp_complex *complex = &view->complex;
  const mp_star star = mp_star_of(complex, vert);
  const bool is_poor =
      view->rules.splits_poor_cells && mp_least_score(complex, star, vert) < view->rules.floor;
  if (!is_poor && view->rules.split_above == (double)INFINITY)
    return mp_no_proposal();
  mp_shortlist list;
  list.count = 0;
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, star, vert);
  for (mp_lid end; mp_walk_next(complex, &walk, &end);) {
    if (!mp_looks_after(complex, vert, end))
      continue;
    const double length =
        mp_edge_length(complex->metric_width, mp_site_of(complex, vert), mp_site_of(complex, end));
    if ((length > view->rules.split_above || is_poor) &&
        !(complex->verts[vert].is_held && complex->verts[end].is_held &&
          mp_stratum_at(complex, star, end).dimension < complex->dimension))
      mp_shortlist_offer(complex, &list, end, -length);
  }
  mp_cavity_proposal proposal = mp_no_proposal();
  for (int at = 0; at < list.count && proposal.verdict == MP_REFUSED; at++)
    proposal = mp_try_split(view, star, vert, list.verts[at], -list.keys[at]);
  return proposal;
}

// A vertex goes only along an edge of what it lies in.
MP_INLINE bool mp_may_collapse(const mp_complex *complex, mp_star star, mp_lid vert, mp_lid apex) {
  const mp_vertex *vertex = &complex->verts[vert];
  return !vertex->is_held && complex->verts[apex].stratum <= vertex->stratum &&
         (vertex->stratum == complex->dimension ||
          mp_stratum_at(complex, star, apex).dimension == vertex->stratum);
}

// Proposes the first of the apexes that the walls allow. They come by falling score, so the costly
// check of the walls runs for few.
MP_INLINE mp_cavity_proposal mp_first_allowed(const mp_remesh_view *view, mp_star cells,
                                              mp_change change, const mp_shortlist *apexes,
                                              double needed, int urgency) {
  mp_verdict verdict = MP_REFUSED;
  for (int at = 0; at < apexes->count && verdict == MP_REFUSED; at++) {
    change.apex = apexes->verts[at];
    change.site = mp_site_of(&view->complex, change.apex);
    verdict = mp_judge_walls(view, cells, &change);
  }
  return mp_propose_change(&change, needed, urgency, verdict);
}

MP_INLINE mp_cavity_proposal mp_best_collapse(const mp_remesh_view *view, mp_lid vert) {
  const mp_complex *complex = &view->complex;
  const mp_pass_rules *rules = &view->rules;
  const mp_star star = mp_star_of(complex, vert);
  const double before = mp_least_score(complex, star, vert);
  if (before >= rules->floor && rules->collapse_below == 0)
    return mp_no_proposal();
  mp_change change = {vert, vert, MP_NO_VERT, mp_site_of(complex, vert)};
  mp_shortlist near, allowed;
  near.count = allowed.count = 0;
  double longest = rules->longest;
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, star, vert);
  for (mp_lid other; mp_walk_next(complex, &walk, &other);) {
    const double length =
        mp_edge_length(complex->metric_width, change.site, mp_site_of(complex, other));
    longest = MP_MAX(longest, length);
    if (length < (before < rules->floor ? 2 : rules->collapse_below) &&
        mp_may_collapse(complex, star, vert, other))
      mp_shortlist_offer(complex, &near, other, length);
  }
  // Inside, only the best is needed, which spares most of the others' cells.
  const bool has_walls = complex->verts[vert].stratum < 3;
  const double needed = MP_MIN(before, rules->floor);
  for (int at = 0; at < near.count; at++) {
    change.apex = near.verts[at];
    change.site = mp_site_of(complex, change.apex);
    // A very short edge goes even at some cost, or a dense row of vertices would never thin.
    const bool is_tiny = near.keys[at] < 0.3;
    const double of_edge = is_tiny                                 ? MP_MIN(needed, before / 8)
                           : near.keys[at] < rules->collapse_below ? needed
                                                                   : 1.03 * before;
    const double to_beat = allowed.count > 0 && !has_walls ? -allowed.keys[0] : 0;
    const double score = mp_score_after(complex, star, &change, MP_MAX(of_edge, to_beat));
    if (score > 0 && (is_tiny || mp_lengths_after(complex, star, &change).longest <= longest))
      mp_shortlist_offer(complex, &allowed, change.apex, -score);
  }
  return allowed.count == 0 ? mp_no_proposal()
                            : mp_first_allowed(view, star, change, &allowed, needed,
                                               mp_urgency_of(1 / near.keys[0]));
}

// How much nearer to 6 a swap of triangles brings its four vertices' valences, in squares.
MP_INLINE int mp_valence_gain(const mp_complex *complex, mp_star ring, mp_lid vert, mp_lid end) {
  int gain = 2 * (complex->verts[vert].valence + complex->verts[end].valence) - 4;
  for (int at = 0; at < 3 * ring.count; at++) {
    const mp_lid tip = complex->cells[ring.cells[at / 3]].verts[at % 3];
    gain -= tip != vert && tip != end ? 2 * complex->verts[tip].valence : 0;
  }
  return gain;
}

MP_INLINE mp_cavity_proposal mp_try_swap(const mp_remesh_view *view, mp_star star, mp_lid vert,
                                         mp_lid end, double before) {
  enum { MOST_TETS = 8 };
  const mp_complex *complex = &view->complex;
  const mp_pass_rules *rules = &view->rules;
  mp_lid room[MP_MOST_IN_A_RING];
  const mp_star ring = mp_ring_of(complex, star, end, room);
  const int dimension = mp_stratum_at(complex, ring, end).dimension;
  if (ring.cells != room || dimension < 2 || (dimension == 3 && ring.count > MOST_TETS) ||
      mp_edge_is_held(complex, vert, end, dimension))
    return mp_no_proposal();
  const int gain = complex->dimension == 2 ? mp_valence_gain(complex, ring, vert, end) : 0;
  const bool is_stirred = complex->dimension == 2 && gain == 0 && rules->stirs;
  const double better = 1.03 * before;
  const double needed = gain > 0     ? MP_MIN(better, rules->valence_floor)
                        : is_stirred ? MP_MIN(better, MP_MAX(0.3 * before, rules->floor))
                                     : better;
  if (gain < 0 && before >= rules->floor)
    return mp_no_proposal();
  const double longest =
      before < rules->floor || (gain > 0 && rules->stirs)
          ? (double)INFINITY
          : MP_MAX(rules->longest, mp_edge_length(complex->metric_width, mp_site_of(complex, vert),
                                                  mp_site_of(complex, end)));
  mp_change change = {vert, end, MP_NO_VERT, mp_site_of(complex, vert)};
  mp_shortlist allowed;
  allowed.count = 0;
  mp_neighbour_walk walk;
  mp_walk_begin(&walk, ring, vert);
  while (mp_walk_next(complex, &walk, &change.apex)) {
    if (change.apex == end ||
        (dimension < complex->dimension &&
         !(mp_dimensions_joining(complex, ring, end, end, change.apex) >> 2 & 1)))
      continue;
    change.site = mp_site_of(complex, change.apex);
    const double score = mp_score_after(complex, ring, &change, needed);
    if (score > 0 && mp_lengths_after(complex, ring, &change).longest <= longest)
      mp_shortlist_offer(complex, &allowed, change.apex, -score);
  }
  return allowed.count == 0 ? mp_no_proposal()
                            : mp_first_allowed(view, ring, change, &allowed, needed,
                                               mp_urgency_of(1 / sqrt(before + 1e-9)));
}

MP_INLINE mp_cavity_proposal mp_best_swap(const mp_remesh_view *view, mp_lid vert) {
  const mp_complex *complex = &view->complex;
  const mp_star star = mp_star_of(complex, vert);
  const double limit = view->rules.swap_below;
  mp_shortlist list;
  list.count = 0;
  for (int at = 0; at < star.count; at++) {
    const mp_simplex *cell = &complex->cells[star.cells[at]];
    if (!mp_is_top_cell(complex, cell) || cell->score >= limit)
      continue;
    for (int corner = 0; corner <= complex->dimension; corner++)
      if (cell->verts[corner] != vert && mp_looks_after(complex, vert, cell->verts[corner]))
        mp_shortlist_offer(complex, &list, cell->verts[corner], cell->score);
  }
  mp_cavity_proposal proposal = mp_no_proposal();
  for (int at = 0; at < list.count && proposal.verdict == MP_REFUSED; at++)
    proposal = mp_try_swap(view, star, vert, list.verts[at], list.keys[at]);
  return proposal;
}

typedef struct {
  const mp_vertex *verts;
  mp_change_kind kind;
  int32_t *is_awake;
} mp_flag_awake_args;

MP_KERNEL(mp_flag_awake, vert) {
  const mp_vertex *vertex = &a->verts[vert];
  const bool may_go = vertex->stratum > 0 && !vertex->is_held;
  a->is_awake[vert] =
      vertex->awake >> a->kind & 1 && (may_go || a->kind == MP_SPLIT || a->kind == MP_SWAP);
}

// What a kernel needs to propose. Each kind of change has its own, so that none needs another's
// registers.
typedef struct {
  mp_remesh_view view;
  const mp_lid *awake;
  mp_cavity_proposal *proposals; // Of the own vertices.
} mp_proposers;

// A vertex that finds nothing sleeps until its star changes.
MP_INLINE void mp_file_proposal(const mp_proposers *proposers, mp_lid vert, mp_change_kind kind,
                                mp_cavity_proposal proposal) {
  proposers->proposals[vert] = proposal;
  if (proposal.verdict == MP_REFUSED)
    proposers->view.complex.verts[vert].awake &= (uint8_t)~(1 << kind);
}

typedef struct {
  mp_proposers proposers;
} mp_propose_splits_args, mp_propose_cavity_collapses_args, mp_propose_swaps_args;

MP_LARGE_KERNEL(mp_propose_splits, at) {
  const mp_lid vert = a->proposers.awake[at];
  mp_file_proposal(&a->proposers, vert, MP_SPLIT, mp_best_split(&a->proposers.view, vert));
}

MP_LARGE_KERNEL(mp_propose_cavity_collapses, at) {
  const mp_lid vert = a->proposers.awake[at];
  mp_file_proposal(&a->proposers, vert, MP_COLLAPSE, mp_best_collapse(&a->proposers.view, vert));
}

MP_LARGE_KERNEL(mp_propose_swaps, at) {
  const mp_lid vert = a->proposers.awake[at];
  mp_file_proposal(&a->proposers, vert, MP_SWAP, mp_best_swap(&a->proposers.view, vert));
}
