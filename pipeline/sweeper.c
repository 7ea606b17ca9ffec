#include "pipeline/sweeper.h"

#include "kernels/bodies/sweep.h"
#include "kernels/primitives.h"
#include "pipeline/comm.h"

static const size_t row_bytes = 3 * sizeof(double);

static void order_slices(mp_sweeper *sweeper) {
  const mp_lid slices = sweeper->graph.slices;
  MP_SCRATCH int32_t *is_sent = MP_NEW_ZEROED(int32_t, slices);
  MP_LAUNCH(mp_flag_sent_slices, sweeper->verts->to_owners.arrived, sweeper->verts->request_to_vert,
            is_sent);
  MP_SCRATCH mp_lid *sent_before = mp_scan_rows(is_sent, slices, &sweeper->sent_slices);
  sweeper->slice_order = MP_NEW(mp_lid, slices);
  MP_LAUNCH(mp_order_slices, slices, sent_before, sweeper->sent_slices, sweeper->slice_order);
}

static void plan_batches(mp_sweeper *sweeper, mp_batching batching) {
  if (batching == MP_ONE_BY_ONE || mp_backend_is_checking)
    return;
  if (mp_backend.is_host) {
    sweeper->schedule =
        mp_schedule_create(&sweeper->graph, sweeper->slice_order, sweeper->sent_slices);
    sweeper->batch = MP_SCHEDULED_SWEEPS;
  } else if (batching == MP_BATCHES_OF_PLAIN_PASSES && mp_ranks() == 1) {
    sweeper->patches = mp_patches_create(&sweeper->graph);
    sweeper->batch = sweeper->patches.data ? MP_PATCH_SWEEPS : 0;
  }
}

mp_sweeper mp_sweeper_create(const mp_verts *verts, const mp_graph *graph, mp_batching batching) {
  mp_sweeper sweeper = {.verts = verts, .graph = *graph};
  if (mp_ranks() > 1)
    order_slices(&sweeper);
  plan_batches(&sweeper, batching);
  if (mp_ranks() == 1)
    return sweeper;
  sweeper.packed = MP_NEW(double, 3 * verts->to_owners.arrived);
  if (!mp_backend.is_host && !mp_failed()) {
    sweeper.pinned_out = mp_backend.alloc_pinned((size_t)verts->to_owners.arrived * row_bytes);
    sweeper.pinned_in = mp_backend.alloc_pinned((size_t)verts->ghosts * row_bytes);
  }
  sweeper.exchanges = mp_agree();
  return sweeper;
}

void mp_sweeper_free(mp_sweeper *sweeper) {
  mp_backend_wait();
  if (sweeper->pinned_out)
    mp_backend.release_pinned(sweeper->pinned_out);
  if (sweeper->pinned_in)
    mp_backend.release_pinned(sweeper->pinned_in);
  mp_schedule_free(&sweeper->schedule);
  mp_free(sweeper->patches.data);
  mp_free(sweeper->packed);
  mp_free(sweeper->slice_order);
  *sweeper = (mp_sweeper){0};
}

static void begin_exchange(const mp_sweeper *sweeper, double *out, double *in) {
  const mp_route *route = &sweeper->verts->to_owners;
  mp_comm_begin_exchange((mp_parcels){out, route->arrived_starts},
                         (mp_parcels){in, route->sent_starts}, row_bytes);
}

void mp_sweeper_run(const mp_sweeper *sweeper, mp_sweep_args pass) {
  pass.graph = sweeper->graph;
  if (mp_ranks() == 1)
    mp_sweep_run(pass.graph.slices, &pass);
  if (!sweeper->exchanges)
    return;

  const mp_verts *verts = sweeper->verts;
  const mp_lid sent_verts = (mp_lid)verts->to_owners.arrived;
  const mp_lid interior_slices = pass.graph.slices - sweeper->sent_slices;
  double *ghosts = pass.to + 3 * (int64_t)verts->own.count;
  pass.slices = sweeper->slice_order;
  mp_sweep_run(sweeper->sent_slices, &pass);
  mp_gather_into(sweeper->packed, pass.to, row_bytes, verts->request_to_vert, sent_verts);
  pass.slices += sweeper->sent_slices;

  if (mp_backend.is_host) {
    begin_exchange(sweeper, sweeper->packed, ghosts);
    mp_sweep_run(interior_slices, &pass);
    mp_comm_end_exchange();
    return;
  }
  // The host waits only for the halo's copy, and talks to its peers while the interior runs. The
  // same mark shows that the last pass's ghosts have left pinned_in.
  mp_copy(sweeper->pinned_out, sweeper->packed, (size_t)sent_verts * row_bytes);
  mp_backend.set_mark(MP_MARK_HALO);
  mp_sweep_run(interior_slices, &pass);
  mp_backend.wait_for_mark(MP_MARK_HALO);
  begin_exchange(sweeper, sweeper->pinned_out, sweeper->pinned_in);
  mp_comm_end_exchange();
  mp_copy(ghosts, sweeper->pinned_in, (size_t)verts->ghosts * row_bytes);
}

double *mp_sweeper_run_batch(const mp_sweeper *sweeper, mp_sweep_args *passes) {
  if (sweeper->patches.data) {
    mp_patches_sweep(&sweeper->patches,
                     &(mp_patch_sweeps){passes->from,
                                        passes->to,
                                        {passes[0].step_weight, passes[1].step_weight},
                                        passes->is_single});
    return passes->to;
  }
  for (int at = 0; at < sweeper->batch; at++)
    passes[at].graph = sweeper->graph;
  if (!mp_failed())
    mp_schedule_run(&sweeper->schedule, passes);
  const mp_verts *verts = sweeper->verts;
  for (int at = 0; at < sweeper->batch; at++) {
    passes[at].slices = sweeper->schedule.leftovers;
    mp_sweep_run(sweeper->schedule.leftover_counts[at], &passes[at]);
    if (!sweeper->exchanges)
      continue;
    mp_gather_into(sweeper->packed, passes[at].to, row_bytes, verts->request_to_vert,
                   (mp_lid)verts->to_owners.arrived);
    begin_exchange(sweeper, sweeper->packed, passes[at].to + 3 * (int64_t)verts->own.count);
    mp_comm_end_exchange();
  }
  return passes[sweeper->batch - 1].to;
}
