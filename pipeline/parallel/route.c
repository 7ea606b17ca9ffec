#include "pipeline/parallel/route.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/exchange.h"

#include <stdlib.h>

mp_route mp_route_from_starts(int64_t *sent_starts) {
  int64_t *arrived_starts = mp_comm_transpose_starts(sent_starts);
  return (mp_route){sent_starts[mp_ranks()], arrived_starts[mp_ranks()], sent_starts,
                    arrived_starts, NULL};
}

mp_route mp_route_create(uint64_t *row_to_rank, mp_lid rows) {
  int64_t *sent_starts;
  mp_lid *sent_to_row = mp_group_rows(&row_to_rank, rows, mp_ranks(), &sent_starts);
  mp_route route = mp_route_from_starts(sent_starts);
  route.sent_to_row = sent_to_row;
  route.arrived = mp_narrow(route.arrived);
  mp_free(row_to_rank);
  return route;
}

void mp_route_free(mp_route *route) {
  free(route->sent_starts);
  free(route->arrived_starts);
  mp_free(route->sent_to_row);
  *route = (mp_route){0};
}

static void exchange(mp_message_buffers out, mp_message_buffers in, size_t row_bytes) {
  mp_exchange(&(mp_exchanged_rows){out, in, row_bytes}, 1);
}

static void *send_packed(const mp_route *route, const void *packed, size_t row_bytes) {
  void *arrived = mp_alloc(route->arrived, row_bytes);
  exchange((mp_message_buffers){(void *)packed, route->sent_starts},
           (mp_message_buffers){arrived, route->arrived_starts}, row_bytes);
  return arrived;
}

void *mp_route_send(const mp_route *route, const void *rows, size_t row_bytes) {
  if (!route->sent_to_row)
    return send_packed(route, rows, row_bytes);
  MP_SCRATCH void *packed = mp_gather(rows, row_bytes, route->sent_to_row, (mp_lid)route->sent);
  return send_packed(route, packed, row_bytes);
}

void *mp_route_move(const mp_route *route, void *rows, size_t row_bytes) {
  MP_SCRATCH void *old = rows;
  return mp_route_send(route, old, row_bytes);
}

static mp_stored_indices pack_ids(mp_row_ids ids, const mp_lid *rows, mp_off count, mp_gid limit) {
  mp_stored_indices packed = {NULL, limit > INT32_MAX};
  packed.values = mp_alloc(count, mp_index_bytes(packed));
  MP_LAUNCH(mp_store_ids, count, rows, ids, packed);
  return packed;
}

mp_gid *mp_widen_indices(mp_stored_indices indices, mp_off count) {
  if (indices.are_wide)
    return indices.values;
  mp_gid *wide = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_widen_ids, count, indices, wide);
  mp_free(indices.values);
  return wide;
}

mp_gid *mp_route_send_ids(const mp_route *route, mp_row_ids ids, mp_gid limit) {
  mp_stored_indices stored = pack_ids(ids, route->sent_to_row, route->sent, limit);
  MP_SCRATCH void *packed = stored.values;
  stored.values = send_packed(route, packed, mp_index_bytes(stored));
  MP_FREE(packed);
  return mp_widen_indices(stored, route->arrived);
}

void *mp_route_send_ragged(const mp_route *route, const mp_ragged *layout, const void *items,
                           size_t item_bytes, mp_ragged *arrived_layout) {
  if (layout->width) {
    *arrived_layout = mp_ragged_uniform((mp_lid)route->arrived, layout->width);
    return mp_route_send(route, items, (size_t)layout->width * item_bytes);
  }
  mp_ragged packed = *layout;
  MP_SCRATCH void *packed_items =
      route->sent_to_row ? mp_ragged_gather(layout, items, item_bytes, route->sent_to_row,
                                            (mp_lid)route->sent, &packed)
                         : NULL;
  MP_SCRATCH int32_t *lengths = mp_ragged_lengths(&packed);
  mp_route item_route =
      mp_route_from_starts(mp_ragged_item_starts(&packed, route->sent_starts, mp_ranks() + 1));
  MP_SCRATCH int32_t *arrived_lengths = MP_NEW(int32_t, route->arrived);
  void *arrived = mp_alloc(item_route.arrived, item_bytes);
  const mp_exchanged_rows transfers[] = {
      {{lengths, route->sent_starts}, {arrived_lengths, route->arrived_starts}, sizeof *lengths},
      {{route->sent_to_row ? packed_items : (void *)items, item_route.sent_starts},
       {arrived, item_route.arrived_starts},
       item_bytes}};
  mp_exchange(transfers, MP_COUNT_OF(transfers));
  *arrived_layout =
      mp_ragged_of_known_size(arrived_lengths, (mp_lid)route->arrived, item_route.arrived);
  mp_route_free(&item_route);
  if (route->sent_to_row)
    mp_ragged_free(&packed);
  return arrived;
}

void mp_route_answer(const mp_route *route, const void *answers, size_t row_bytes, void *rows) {
  const mp_message_buffers out = {(void *)answers, route->arrived_starts};
  if (!route->sent_to_row) {
    exchange(out, (mp_message_buffers){rows, route->sent_starts}, row_bytes);
    return;
  }
  MP_SCRATCH void *packed = mp_alloc(route->sent, row_bytes);
  exchange(out, (mp_message_buffers){packed, route->sent_starts}, row_bytes);
  MP_SCRATCH mp_lid *row_to_sent = mp_invert(route->sent_to_row, (mp_lid)route->sent);
  mp_gather_into(rows, packed, row_bytes, row_to_sent, (mp_lid)route->sent);
}

mp_stored_indices mp_route_send_lists(const mp_route *route, const mp_vert_lists *lists,
                                      mp_ragged *arrived_layout) {
  mp_stored_indices stored = pack_ids(lists->indices, lists->verts,
                                      lists->layout.items * lists->verts_in_an_item, lists->limit);
  MP_SCRATCH void *packed = stored.values;
  stored.values = mp_route_send_ragged(route, &lists->layout, packed,
                                       (size_t)lists->verts_in_an_item * mp_index_bytes(stored),
                                       arrived_layout);
  return stored;
}

mp_stored_indices mp_route_send_cells(const mp_route *route, const mp_cells *cells,
                                      mp_row_ids vert_indices, mp_gid limit, mp_cells *arrived) {
  mp_cells packed = route->sent_to_row
                        ? mp_cells_gather(cells, route->sent_to_row, (mp_lid)route->sent)
                        : (mp_cells){0};
  const mp_cells *sent = route->sent_to_row ? &packed : cells;
  mp_route in_order = *route;
  in_order.sent_to_row = NULL;
  *arrived = (mp_cells){.types = mp_route_send(&in_order, sent->types, sizeof *sent->types)};
  const mp_stored_indices corners = mp_route_send_lists(
      &in_order, &(mp_vert_lists){sent->layout, sent->corner_to_vert, 1, vert_indices, limit},
      &arrived->layout);
  mp_cells_free(&packed);
  return corners;
}
