#include "pipeline/geometry/visits.h"

#include "kernels/array/combine_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/geometry/visits_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"

static bool travels(const mp_visits *visits) {
  return visits->route.sent_starts != NULL;
}

// The finer the outlines, the fewer queries travel. Every rank holds all, so their size is capped.
mp_spread_tree mp_spread_tree_create(mp_box_tree own, bool is_spread) {
  enum { MOST_BOXES = 4096, FAMILIES_IN_A_BOX = 8 };
  mp_spread_tree tree = {own, .rank_level = 2, .own_rank = mp_rank(),
                         .is_spread = is_spread && mp_ranks() > 1};
  if (!tree.is_spread)
    return tree;
  const int64_t families = mp_comm_sum(own.level_starts[1]),
                allowed = MP_MIN(families / FAMILIES_IN_A_BOX, MOST_BOXES);
  while (1 << 2 * (tree.rank_level + 1) <= allowed / mp_ranks())
    tree.rank_level++;
  int count = 1 << 2 * tree.rank_level;
  MP_HOST_SCRATCH mp_box *outline = mp_box_tree_outline(&own, count);
  MP_HOST_SCRATCH mp_box *all = mp_comm_gather_all(outline, count, sizeof *outline, &count);
  MP_SCRATCH mp_box *boxes = mp_alloc_from_host(all, count, sizeof *all);
  tree.ranks = mp_box_tree_create(boxes, NULL, count);
  return tree;
}

void mp_spread_tree_free(mp_spread_tree *tree) {
  mp_box_tree_free(&tree->own);
  mp_box_tree_free(&tree->ranks);
}

mp_visits mp_visits_plan(const mp_spread_tree *tree, const mp_box *boxes, mp_lid count) {
  return mp_visits_plan_some(tree, boxes, count, NULL, 0);
}

mp_visits mp_visits_plan_some(const mp_spread_tree *tree, const mp_box *boxes, mp_lid count,
                              const uint8_t *states, int mask) {
  if (!tree->is_spread)
    return (mp_visits){0};
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_find_met_ranks, count, .tree = *tree, .boxes = boxes, .asks = states, .mask = mask,
            .counts = counts);
  mp_visits visits = {.copies = mp_row_map_create(counts, NULL, count)};
  uint64_t *copy_to_rank = MP_NEW(uint64_t, visits.copies.new_rows);
  MP_LAUNCH(mp_find_met_ranks, count, .tree = *tree, .boxes = boxes, .counts = counts,
            .first_copies = visits.copies.old_to_new, .copy_to_rank = copy_to_rank);
  visits.route = mp_route_create(copy_to_rank, visits.copies.new_rows);
  return visits;
}

void mp_visits_free(mp_visits *visits) {
  mp_row_map_free(&visits->copies);
  mp_route_free(&visits->route);
}

void *mp_visits_move(const mp_visits *visits, void *of_copies, size_t row_bytes) {
  return travels(visits) ? mp_route_move(&visits->route, of_copies, row_bytes) : of_copies;
}

void *mp_visits_send(const mp_visits *visits, const void *rows, size_t row_bytes) {
  return mp_visits_move(
      visits, mp_gather(rows, row_bytes, visits->copies.new_to_old, visits->copies.new_rows),
      row_bytes);
}

void *mp_visits_with_guests(const mp_visits *visits, const void *rows, mp_lid count,
                            size_t row_bytes) {
  MP_SCRATCH void *guests = mp_visits_send(visits, rows, row_bytes);
  return mp_join(rows, count, guests, visits->route.arrived, row_bytes);
}

void mp_visits_add_up(const mp_visits *visits, int64_t *sums, int width) {
  if (!travels(visits))
    return;
  const mp_row_map *copies = &visits->copies;
  MP_SCRATCH int64_t *answers = MP_NEW(int64_t, (int64_t)width * copies->new_rows);
  mp_route_answer(&visits->route, sums ? sums + (int64_t)width * copies->old_rows : NULL,
                  (size_t)width * sizeof *sums, answers);
  MP_LAUNCH(mp_pool_values, copies->new_rows, .values = answers, .row_to_pool = copies->new_to_old,
            .width = width, .op = MP_OP_SUM, .pools = sums);
}

void mp_visits_return_flags(const mp_visits *visits, const int32_t *of_guests, int32_t *flags) {
  if (!travels(visits))
    return;
  MP_SCRATCH int32_t *answers = MP_NEW(int32_t, visits->copies.new_rows);
  mp_route_answer(&visits->route, of_guests, sizeof *answers, answers);
  MP_LAUNCH(mp_raise_flags, visits->copies.new_rows, visits->copies.new_to_old, answers, flags);
}
