// Queries that cover a box. Each is answered on its own rank, and a copy visits every other rank
// whose tree it meets. All calls are collective.
#pragma once

#include "kernels/array/compact.h"
#include "kernels/geometry/visits_kernels.h"
#include "pipeline/parallel/route.h"

mp_spread_tree mp_spread_tree_create(MP_TAKES mp_box_tree own, bool is_spread);
void mp_spread_tree_free(mp_spread_tree *tree);

typedef struct {
  mp_row_map copies; // Of the queries.
  mp_route route;    // Of the copies. What arrives by it are the guests.
} mp_visits;

mp_visits mp_visits_plan(const mp_spread_tree *tree, const mp_box *boxes, mp_lid count);

// Plans visits only for the boxes whose state has a bit of `mask`.
mp_visits mp_visits_plan_some(const mp_spread_tree *tree, const mp_box *boxes, mp_lid count,
                              const uint8_t *states, int mask);
void mp_visits_free(mp_visits *visits);

// Takes a row for each copy, and returns one for each guest.
void *mp_visits_move(const mp_visits *visits, MP_TAKES void *of_copies, size_t row_bytes);

// From a row for each query, makes one for each guest.
void *mp_visits_send(const mp_visits *visits, const void *rows, size_t row_bytes);

// A new array of the queries' rows, and then the guests'.
void *mp_visits_with_guests(const mp_visits *visits, const void *rows, mp_lid count,
                            size_t row_bytes);

// `sums` has `width` integers for each query and then each guest. Adds the guests' to their
// queries'.
void mp_visits_add_up(const mp_visits *visits, int64_t *sums, int width);

// Raises the flags of the queries that have a flagged copy on another rank.
void mp_visits_return_flags(const mp_visits *visits, const int32_t *of_guests, int32_t *flags);
