#include "pipeline/parallel/route.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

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

// Where a rank's own rows lie in the buffer, and where all end, in bytes.
typedef struct {
  size_t own_begin, own_end, end;
} byte_layout;

static byte_layout measure(mp_message_buffers buffers, size_t row_bytes) {
  return (byte_layout){(size_t)buffers.starts[mp_rank()] * row_bytes,
                       (size_t)buffers.starts[mp_rank() + 1] * row_bytes,
                       (size_t)buffers.starts[mp_ranks()] * row_bytes};
}

static void exchange_on_host(mp_message_buffers out, mp_message_buffers in, size_t row_bytes) {
  if (!mp_agree())
    return;
  mp_comm_begin_exchange(out, in, row_bytes);
  mp_comm_end_exchange();
}

static void exchange_through_host(mp_message_buffers out, mp_message_buffers in, size_t row_bytes) {
  const byte_layout from = measure(out, row_bytes), to = measure(in, row_bytes);
  MP_HOST_SCRATCH char *host_out = mp_host_alloc_large(from.end);
  MP_HOST_SCRATCH char *host_in = mp_host_alloc_large(to.end);
  if (mp_failed())
    return;
  mp_download(host_out, out.rows, from.own_begin);
  mp_download(host_out + from.own_end, (char *)out.rows + from.own_end, from.end - from.own_end);
  exchange_on_host((mp_message_buffers){host_out, out.starts},
                   (mp_message_buffers){host_in, in.starts}, row_bytes);
  mp_upload(in.rows, host_in, to.own_begin);
  mp_upload((char *)in.rows + to.own_end, host_in + to.own_end, to.end - to.own_end);
}

static void exchange(mp_message_buffers out, mp_message_buffers in, size_t row_bytes) {
  if (mp_failed())
    return;
  const byte_layout from = measure(out, row_bytes), to = measure(in, row_bytes);
  mp_copy((char *)in.rows + to.own_begin, (char *)out.rows + from.own_begin,
          from.own_end - from.own_begin);
  if (mp_backend()->is_host)
    exchange_on_host(out, in, row_bytes);
  else
    exchange_through_host(out, in, row_bytes);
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
  MP_SCRATCH int32_t *arrived_lengths = send_packed(route, lengths, sizeof *lengths);
  *arrived_layout = mp_ragged_from_lengths(arrived_lengths, (mp_lid)route->arrived);
  mp_route item_route =
      mp_route_from_starts(mp_ragged_item_starts(&packed, route->sent_starts, mp_ranks() + 1));
  void *arrived = send_packed(&item_route, route->sent_to_row ? packed_items : items, item_bytes);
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
