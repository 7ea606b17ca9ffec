#include "pipeline/parallel/ghost_groups.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ghosts_kernels.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

// `rows` are grouped by rank, from `rank_starts`. A stable sort keeps both ends in the same order.
static mp_grouped_rows group_rows(const mp_lid *rows, const int64_t *rank_starts,
                                  const int32_t *row_to_group, int groups, size_t row_bytes) {
  const int ranks = mp_ranks();
  const mp_lid count = mp_failed() ? 0 : (mp_lid)rank_starts[ranks];
  MP_SCRATCH int64_t *starts = mp_alloc_from_host(rank_starts, ranks, sizeof *starts);
  MP_SCRATCH uint64_t *keys = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_key_by_group_and_rank, count, .rows = rows, .row_to_group = row_to_group,
            .groups = groups, .rank_starts = starts, .ranks = ranks, .keys = keys);
  mp_grouped_rows grouped = {0};
  MP_SCRATCH mp_lid *order = mp_group_rows(&keys, count, groups * ranks + 1, &grouped.starts);
  const mp_lid travelling = (mp_lid)grouped.starts[(ptrdiff_t)groups * ranks];
  grouped.rows = mp_gather(rows, sizeof *rows, order, travelling);
  grouped.buffer =
      mp_comm_buffer_alloc((size_t)travelling * row_bytes, mp_backend()->halos_stay_on_gpu);
  return grouped;
}

mp_ghost_groups mp_ghost_groups_create(const mp_index_map *map, const int32_t *row_to_group,
                                       int groups, size_t row_bytes) {
  if (mp_ranks() == 1 || mp_failed())
    return (mp_ghost_groups){0};
  const mp_route *route = &map->to_owners;
  MP_SCRATCH mp_lid *ghosts = mp_row_numbers(map->ghosts);
  mp_ghost_groups plan = {
      row_bytes, map->own.count,
      group_rows(map->request_to_vert, route->arrived_starts, row_to_group, groups, row_bytes),
      group_rows(ghosts, route->sent_starts, row_to_group ? row_to_group + map->own.count : NULL,
                 groups, row_bytes),
      .arrived = mp_alloc(map->ghosts, row_bytes)};
  if (mp_backend()->halos_stay_on_gpu || mp_failed())
    return plan;
  const ptrdiff_t end = (ptrdiff_t)groups * mp_ranks();
  plan.changes =
      mp_change_sender_create(plan.sent.starts[end], plan.received.starts[end], row_bytes);
  memset(plan.received.buffer, 0, (size_t)plan.received.starts[end] * row_bytes);
  return plan;
}

static void free_rows(const mp_grouped_rows *grouped) {
  mp_free(grouped->rows);
  free(grouped->starts);
  mp_comm_buffer_free(grouped->buffer);
}

void mp_ghost_groups_free(mp_ghost_groups *plan) {
  free_rows(&plan->sent);
  free_rows(&plan->received);
  mp_free(plan->arrived);
  mp_change_sender_free(&plan->changes);
  *plan = (mp_ghost_groups){0};
}

void mp_ghost_groups_bcast(const mp_ghost_groups *plan, int group, void *rows) {
  const int ranks = mp_ranks();
  if (ranks == 1)
    return;
  const size_t row_bytes = plan->row_bytes;
  const int64_t *out = plan->sent.starts + (ptrdiff_t)group * ranks,
                *in = plan->received.starts + (ptrdiff_t)group * ranks;
  mp_gather_into(plan->sent.buffer + (size_t)out[0] * row_bytes, rows, row_bytes,
                 plan->sent.rows + out[0], (mp_lid)(out[ranks] - out[0]));
  mp_backend_wait();
  const mp_message_buffers sent = {plan->sent.buffer, out}, received = {plan->received.buffer, in};
  if (plan->changes.row_bytes > 0) {
    mp_exchange_changes(&plan->changes, sent, received);
  } else {
    mp_comm_begin_exchange(sent, received, row_bytes);
    mp_comm_end_exchange();
  }
  const mp_lid arrivals = (mp_lid)(in[ranks] - in[0]);
  mp_copy(plan->arrived, plan->received.buffer + (size_t)in[0] * row_bytes,
          (size_t)arrivals * row_bytes);
  mp_place_into((char *)rows + (size_t)plan->owned * row_bytes, plan->arrived, row_bytes,
                plan->received.rows + in[0], arrivals);
}
