// A plan for sending rows to other ranks and getting answers back. All calls are collective.
//
// Rows arrive in the order of the senders' ranks, then in each sender's order. So rows that are
// distributed in id order arrive in id order.
#pragma once

#include "kernels/array/indices.h"
#include "kernels/array/ragged.h"
#include "kernels/mesh/cells.h"

typedef struct {
  int64_t sent, arrived;
  MP_HOST int64_t *sent_starts, *arrived_starts; // ranks + 1 of each
  mp_lid *sent_to_row;                           // NULL if the rows are in rank order already
} mp_route;

// Sends each row to one rank.
mp_route mp_route_create(MP_TAKES uint64_t *row_to_rank, mp_lid rows);

// For rows that are in rank order.
mp_route mp_route_from_starts(MP_TAKES MP_HOST int64_t *sent_starts);

// The way back, for a route whose rows were in rank order. It borrows that route's arrays.
static inline mp_route mp_route_reversed(const mp_route *route) {
  return (mp_route){route->arrived, route->sent, route->arrived_starts, route->sent_starts, NULL};
}

void mp_route_free(mp_route *route);

void *mp_route_send(const mp_route *route, const void *rows, size_t row_bytes);
void *mp_route_move(const mp_route *route, MP_TAKES void *rows, size_t row_bytes);
void *mp_route_send_ragged(const mp_route *route, const mp_ragged *layout, const void *items,
                           size_t item_bytes, mp_ragged *arrived_layout);

// Ids travel in 4 bytes if `limit`, which lies above those of all ranks, allows it.
mp_gid *mp_route_send_ids(const mp_route *route, mp_row_ids ids, mp_gid limit);

// Lists of a rank's vertices, which travel as their global indices.
typedef struct {
  mp_ragged layout;
  const mp_lid *verts;
  int verts_in_an_item;
  mp_row_ids indices;
  mp_gid limit; // Above the indices of all ranks.
} mp_vert_lists;

mp_stored_indices mp_route_send_lists(const mp_route *route, const mp_vert_lists *lists,
                                      mp_ragged *arrived_layout);

// The indices as 8-byte ids. Not collective.
mp_gid *mp_widen_indices(MP_TAKES mp_stored_indices indices, mp_off count);

// Fills all of `arrived` but its corners, and returns those as global indices below `limit`.
mp_stored_indices mp_route_send_cells(const mp_route *route, const mp_cells *cells,
                                      mp_row_ids vert_indices, mp_gid limit, mp_cells *arrived);

// Sends back an answer for each row that arrived. It lands in `rows`, at the row that was sent.
void mp_route_answer(const mp_route *route, const void *answers, size_t row_bytes, void *rows);
