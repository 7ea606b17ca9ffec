#include "pipeline/smooth/sweeper.h"

#include "kernels/array/primitives.h"
#include "kernels/smooth/sweep_kernels.h"
#include "pipeline/parallel/comm.h"

static const size_t row_bytes = 3 * sizeof(double);

double *mp_sweeper_alloc(const mp_halo *halo) {
  return mp_sweep_alloc(mp_index_map_count(&halo->verts));
}

static void order_slices(mp_sweeper *sweeper) {
  const mp_index_map *verts = &sweeper->halo->verts;
  const mp_lid slices = sweeper->own_slices = mp_slices_of(verts->own.count);
  MP_SCRATCH int32_t *is_sent = MP_NEW_ZEROED(int32_t, slices);
  MP_LAUNCH(mp_flag_sent_slices, verts->to_owners.arrived, verts->request_to_vert, is_sent);
  MP_SCRATCH mp_lid *sent_before = mp_scan_rows(is_sent, slices, &sweeper->sent_slices);
  sweeper->slice_order = MP_NEW(mp_lid, slices);
  MP_LAUNCH(mp_order_slices, slices, sent_before, sweeper->sent_slices, sweeper->slice_order);
}

mp_sweeper mp_sweeper_create(const mp_halo *halo, const mp_recurrence *recurrence) {
  const bool has_source_term = recurrence->source_term != NULL;
  mp_sweeper sweeper = {.halo = halo};
  if (halo->rings > 1 && (!has_source_term || mp_backend()->patches_take_source_term))
    sweeper.patches = mp_patches_create(&halo->graph, halo->verts.own.count, recurrence->is_single);
  for (int at = 0; at < 2 && has_source_term && sweeper.patches.count > 0; at++)
    sweeper.spares[at] = mp_sweeper_alloc(halo);
  if (mp_ranks() > 1) {
    order_slices(&sweeper);
    sweeper.send_buffer = mp_comm_buffer_alloc(
        2 * (size_t)halo->verts.to_owners.arrived * row_bytes, mp_backend()->halos_stay_on_gpu);
    sweeper.receive_buffer = mp_comm_buffer_alloc(2 * (size_t)halo->verts.ghosts * row_bytes,
                                                  mp_backend()->halos_stay_on_gpu);
  }
  sweeper.is_ready = mp_agree();
  return sweeper;
}

void mp_sweeper_free(mp_sweeper *sweeper) {
  mp_comm_buffer_free(sweeper->send_buffer);
  mp_comm_buffer_free(sweeper->receive_buffer);
  mp_patches_free(&sweeper->patches);
  mp_free(sweeper->spares[0]);
  mp_free(sweeper->spares[1]);
  mp_free(sweeper->slice_order);
  *sweeper = (mp_sweeper){0};
}

// Refreshes the ghosts of `newer`; and of `older`, if a source term reads it and a deep halo let it
// go stale. While the messages travel, it sweeps the `interior` slices, if given.
static void exchange(const mp_sweeper *sweeper, const mp_recurrence *recurrence,
                     const mp_sweep_args *interior) {
  const mp_index_map *verts = &sweeper->halo->verts;
  const mp_route *route = &verts->to_owners;
  const mp_lid interior_slices = interior ? sweeper->own_slices - sweeper->sent_slices : 0;
  const int64_t sent_values = 3 * route->arrived, ghost_values = 3 * (int64_t)verts->ghosts;
  const int arrays = recurrence->source_term && sweeper->halo->rings > 1 ? 2 : 1;
  double *const rows[2] = {recurrence->newer, recurrence->older};
  for (int at = 0; at < arrays; at++)
    mp_gather_into(sweeper->send_buffer + at * sent_values, rows[at], row_bytes,
                   verts->request_to_vert, (mp_lid)route->arrived);
  if (!mp_backend()->is_host) { // The event also shows that the receive buffer is free again.
    mp_backend()->record_event(MP_EVENT_HALO);
    mp_sweep_run(interior_slices, interior);
    mp_backend()->wait_for_event(MP_EVENT_HALO);
  }
  for (int at = 0; at < arrays; at++)
    mp_comm_begin_exchange(
        (mp_message_buffers){sweeper->send_buffer + at * sent_values, route->arrived_starts},
        (mp_message_buffers){sweeper->receive_buffer + at * ghost_values, route->sent_starts},
        row_bytes);
  if (mp_backend()->is_host)
    mp_sweep_run(interior_slices, interior);
  mp_comm_end_exchange();
  for (int at = 0; at < arrays; at++)
    mp_copy(rows[at] + 3 * (int64_t)verts->own.count, sweeper->receive_buffer + at * ghost_values,
            (size_t)verts->ghosts * row_bytes);
}

// Describes a pass, and swaps the recurrence's arrays as if it had run.
static mp_sweep_args take_pass(const mp_sweeper *sweeper, mp_recurrence *recurrence, int64_t pass) {
  const mp_sweep_args args = {sweeper->halo->graph,
                              .from = recurrence->newer,
                              .to = recurrence->older,
                              .weights = recurrence->weights[pass % recurrence->weight_count],
                              .source_term = recurrence->source_term,
                              .vert_weights = recurrence->vert_weights,
                              .is_single = recurrence->is_single};
  MP_SWAP(recurrence->newer, recurrence->older);
  return args;
}

static void sweep_one_by_one(const mp_sweeper *sweeper, mp_recurrence *recurrence, int64_t first,
                             int passes) {
  const bool exchanges = mp_ranks() > 1;
  for (int at = 0; at < passes - exchanges; at++) {
    const mp_sweep_args pass = take_pass(sweeper, recurrence, first + at);
    mp_sweep_run(pass.graph.slices, &pass);
  }
  if (!exchanges)
    return;
  mp_sweep_args last = take_pass(sweeper, recurrence, first + passes - 1);
  last.graph.verts = sweeper->halo->verts.own.count;
  last.slices = sweeper->slice_order;
  mp_sweep_run(sweeper->sent_slices, &last);
  last.slices += sweeper->sent_slices;
  exchange(sweeper, recurrence, &last);
}

static void sweep_patches(mp_sweeper *sweeper, mp_recurrence *recurrence, int64_t first,
                          mp_patch_sweeps batch) {
  for (int at = 0; at < batch.count; at++)
    batch.weights[at] = recurrence->weights[(first + at) % recurrence->weight_count];
  batch.from = recurrence->newer;
  if (recurrence->source_term) {
    batch.source_term = recurrence->source_term;
    batch.from_older = recurrence->older;
    MP_SWAP(recurrence->newer, sweeper->spares[0]);
    MP_SWAP(recurrence->older, sweeper->spares[1]);
    batch.to_older = recurrence->older;
  } else {
    MP_SWAP(recurrence->newer, recurrence->older);
  }
  batch.to = recurrence->newer;
  mp_patches_sweep(&sweeper->patches, &batch);
  if (mp_ranks() > 1)
    exchange(sweeper, recurrence, NULL);
}

void mp_sweeper_run(mp_sweeper *sweeper, mp_recurrence *recurrence, int64_t first, int64_t end) {
  const int rings = sweeper->halo->rings;
  const bool is_alone = mp_ranks() == 1;
  for (int64_t pass = first; pass < end && sweeper->is_ready; pass += rings) {
    const int passes = (int)MP_MIN(rings, end - pass);
    if (sweeper->patches.count > 0 && end - first > 1)
      sweep_patches(sweeper, recurrence, pass,
                    (mp_patch_sweeps){passes, .resumes = is_alone && pass > first,
                                      .is_resumed = is_alone && pass + passes < end});
    else
      sweep_one_by_one(sweeper, recurrence, pass, passes);
  }
}
