#include "pipeline/smooth/filter.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "kernels/smooth/filter_kernels.h"
#include "kernels/smooth/sinc.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/smooth/sweeper.h"

static const mp_index_map *verts_of(const mp_filter *f) {
  return &mp_mesh_overlap(f->mesh)->verts;
}

static bool is_single(const mp_filter *f) {
  return f->options->precision == MP_SINGLE;
}

static int64_t values_of(const mp_filter *f) {
  return 3 * (int64_t)mp_index_map_count(verts_of(f));
}

// Collective, as the ranks' GPUs may differ but their halos must be equally deep.
static bool has_patches(const mp_filter *f) {
  if (f->options->method == MP_SINC && !mp_backend()->patches_take_source_term)
    return false;
  if (mp_comm_sum(!mp_backend()->make_patches && !mp_backend()->is_checking) == 0)
    return true;
  if (!mp_backend()->has_noted_single_sweeps)
    mp_log("note: a GPU has too little shared memory for patches, so it makes single sweeps");
  mp_backend()->has_noted_single_sweeps = true;
  return false;
}

// Without patches, deep halos only save exchanges, which a large sweep overlaps with work anyway.
static bool deep_halos_pay(const mp_filter *f) {
  const mp_gid hides_an_exchange = 500000;
  return has_patches(f) || mp_backend()->ranks_share_gpus ||
         verts_of(f)->own.total / mp_ranks() < hides_an_exchange;
}

// A deep halo and its patches cost as much as several sweeps to build, so short runs get one ring.
// So do volumes, where a patch's rings would outweigh its core.
static mp_halo create_halo(const mp_filter *f, bool may_batch) {
  const int64_t passes = f->options->iterations * (f->options->method == MP_TAUBIN ? 2 : 1);
  const bool batches = may_batch && passes >= (mp_backend()->is_host ? 16 : 32) && !f->weights &&
                       !(f->mesh->types & MP_SOLID_TYPES) && deep_halos_pay(f);
  return mp_halo_create(verts_of(f), f->graph, batches ? mp_backend()->patch_rings : 1);
}

static double *fetch_points(const mp_filter *f, mp_lid rows) {
  double *points = mp_sweep_alloc(rows);
  mp_overlap_fetch(mp_mesh_overlap(f->mesh), f->mesh->points, sizeof(mp_vec), points);
  return points;
}

static void limit_moves(const mp_filter *f, double *points) {
  if (!isnan(f->options->max_move))
    MP_LAUNCH(mp_limit_moves, mp_index_map_count(verts_of(f)), f->start, f->options->max_move,
              f->mesh->schema.point_type == MP_FLOAT32 ? 0x1p-23 : 0x1p-52, points);
}

// Rounded up to a multiple of the halo's rings.
static int64_t iterations_between_polls(const mp_filter *f, const mp_halo *halo) {
  return (mp_sweeps_between_polls(f->mesh) + halo->rings - 1) / halo->rings * halo->rings;
}

// Returns false if the job must stop.
static bool poll_unless_done(const mp_filter *f, const mp_restart_state *state, int64_t done) {
  return done == f->options->iterations ||
         mp_monitor_poll(f->monitor, f->mesh, state, done, f->options->iterations);
}

static mp_frame frame_of(const mp_mesh *mesh) {
  const mp_box box = mp_mesh_box(mesh);
  mp_frame frame = {.scale = 0x1p-1000};
  for (int axis = 0; axis < 3; axis++) {
    const double low = mp_vec_along(box.low, axis), high = mp_vec_along(box.high, axis);
    frame.center[axis] = low / 2 + high / 2;
    if (high > low)
      frame.scale = fmax(frame.scale, ldexp(1, ilogb(high - low)));
  }
  return frame;
}

// The state of Laplace's or Taubin's filter.
typedef struct {
  const mp_filter *filter;
  mp_halo halo;
  mp_sweeper sweeper;
  mp_recurrence recurrence; // Its newer array holds the points.
  bool is_plain;            // No tolerance, limit or projection comes between the passes.
  mp_frame frame; // For single precision. Plain runs enter it once, and others for every pass.
  double *before;
} relaxation;

static void run_framed_pass(relaxation *r, int pass) {
  const mp_filter *f = r->filter;
  MP_SCRATCH double *framed = mp_sweeper_alloc(&r->halo);
  MP_LAUNCH(mp_enter_frame, values_of(f), r->frame, r->recurrence.newer, framed);
  if (!mp_agree())
    return;
  mp_recurrence in_frame = r->recurrence;
  in_frame.newer = framed;
  mp_sweeper_run(&r->sweeper, &in_frame, pass, pass + 1);
  MP_LAUNCH(mp_leave_frame, values_of(f), r->frame, in_frame.newer, r->recurrence.newer);
}

// The first traced iteration from `done` on, or `end`. The gaps between them grow with `done`.
static int64_t next_traced(const mp_filter *f, int64_t done, int64_t end) {
  const int64_t step = (int64_t)1 << MP_MAX(mp_bits_below(done) - 3, 0);
  return mp_monitor_traces(f->monitor) ? MP_MIN((done + step - 1) / step * step, end) : end;
}

// Returns false if the stage must stop.
static bool run_iteration(relaxation *r, int64_t done) {
  const mp_filter *f = r->filter;
  const bool is_traced = next_traced(f, done, done + 1) == done;
  const bool measures = is_traced || !isnan(f->options->tolerance);
  if (measures)
    mp_copy(r->before, r->recurrence.newer, (size_t)values_of(f) * sizeof *r->before);
  for (int pass = 0; pass < r->recurrence.weight_count; pass++) {
    if (is_single(f) && !r->is_plain)
      run_framed_pass(r, pass);
    else
      mp_sweeper_run(&r->sweeper, &r->recurrence, pass, pass + 1);
    limit_moves(f, r->recurrence.newer);
  }
  if (f->projector) // Every iteration, or a curved boundary would shrink far from its faces.
    mp_boundary_projector_apply(f->projector, NULL, r->recurrence.newer);
  mp_ties_apply(f->ties, f->start, r->recurrence.newer, NULL);
  if (f->projector || f->ties)
    mp_index_map_bcast(verts_of(f), r->recurrence.newer, sizeof(mp_vec));
  if (!measures)
    return (!f->projector && !f->ties) || mp_agree();
  const double move = mp_longest_move_of(r->before, r->recurrence.newer, verts_of(f)->own.count);
  if (is_traced)
    f->monitor->trace(f->monitor->context, "largest move", done + 1,
                      is_single(f) && r->is_plain ? move * r->frame.scale : move);
  return !(move <= f->options->tolerance) && mp_agree();
}

static int64_t iterate(relaxation *r) {
  const mp_filter *f = r->filter;
  const int64_t between = iterations_between_polls(f, &r->halo), each = r->recurrence.weight_count;
  const mp_restart_state state = {1, 3, .variables = {&r->recurrence.newer}};
  int64_t done = mp_monitor_restore(f->monitor, f->mesh, &state);
  mp_halo_enter(&r->halo, r->recurrence.newer);
  mp_progress_count("iterations", done, f->options->iterations);
  for (bool goes_on = mp_agree(); goes_on && done < f->options->iterations;) {
    const int64_t end = MP_MIN(done + between, f->options->iterations);
    while (goes_on && done < end) {
      const int64_t plain_end = r->is_plain ? next_traced(f, done, end) : done;
      mp_sweeper_run(&r->sweeper, &r->recurrence, each * done, each * plain_end);
      done = plain_end;
      if (done < end)
        goes_on = run_iteration(r, done++);
    }
    goes_on = goes_on && poll_unless_done(f, &state, done);
  }
  mp_halo_leave(&r->halo, r->recurrence.newer);
  return done;
}

static mp_filtered relax(const mp_filter *f) {
  const bool only_sweeps =
      isnan(f->options->tolerance) && isnan(f->options->max_move) && !f->projector && !f->ties;
  const bool stays_framed = is_single(f) && only_sweeps;
  const mp_sweep_weights weights[2] = {{1, f->options->lambda, 0}, {1, f->options->mu, 0}};
  const int passes = f->options->method == MP_TAUBIN ? 2 : 1;
  relaxation r = {f, .is_plain = only_sweeps};
  r.halo = create_halo(f, r.is_plain);
  double *newer = fetch_points(f, mp_index_map_count(&r.halo.verts));
  double *older = mp_sweeper_alloc(&r.halo);
  r.recurrence = (mp_recurrence){newer, older, NULL, f->weights, weights, passes, is_single(f)};
  if (!isnan(f->options->tolerance) || mp_monitor_traces(f->monitor))
    r.before = mp_sweeper_alloc(&r.halo);
  if (is_single(f))
    r.frame = frame_of(f->mesh);
  if (stays_framed)
    MP_LAUNCH(mp_enter_frame, values_of(f), r.frame, r.recurrence.newer, r.recurrence.newer);
  r.sweeper = mp_sweeper_create(&r.halo, &r.recurrence);
  mp_filtered result = {.iterations = iterate(&r)};
  result.halo = mp_halo_measure(&r.halo);
  mp_sweeper_free(&r.sweeper);
  mp_halo_free(&r.halo);
  mp_free(r.recurrence.older);
  mp_free(r.before);
  result.points =
      stays_framed ? fetch_points(f, mp_index_map_count(verts_of(f))) : r.recurrence.newer;
  if (stays_framed) {
    MP_LAUNCH(mp_leave_frame, values_of(f), r.frame, r.recurrence.newer, result.points);
    mp_free(r.recurrence.newer);
  }
  return result;
}

// The filter's displacement (sinc.h) is summed by Clenshaw's recurrence, with d = A(x) - x:
// b[k] = q[k] d + 2 M b[k + 1] - b[k + 2], where 2 M b = 2 b + (A(b) - b). The last step has M
// alone. Returns the weights of its passes, in the order that they run.
static mp_sweep_weights *sinc_weights(int passes, double pass_band) {
  MP_HOST_SCRATCH double *q = mp_sinc_displacement_coefficients(passes, pass_band);
  mp_sweep_weights *weights = MP_HOST_NEW(mp_sweep_weights, passes);
  for (int k = 0; k < passes; k++)
    weights[passes - 1 - k] = (mp_sweep_weights){k > 0 ? 2 : 1, k > 0 ? 1 : 0.5, q[k]};
  return weights;
}

// In single precision the displacements are on the frame's scale.
static double *sinc_displacements(const mp_filter *f, double scale, mp_halo_size *size) {
  const int passes = (int)f->options->iterations;
  MP_HOST_SCRATCH mp_sweep_weights *weights = sinc_weights(passes, f->options->pass_band);
  mp_halo halo = create_halo(f, true);
  MP_SCRATCH double *d = mp_sweeper_alloc(&halo);
  double *newer = mp_sweeper_alloc(&halo);
  double *older = fetch_points(f, mp_index_map_count(&halo.verts));
  mp_recurrence b = {newer, older, d, f->weights, weights, passes, is_single(f)};
  mp_halo_enter(&halo, b.older);
  mp_sweeper sweeper = mp_sweeper_create(&halo, &b);

  // The first pass finds d, and needs no sweep for b, as the two before it are zero.
  const mp_sweep_weights only_step = {0, 1 / scale, 0};
  mp_recurrence first = {b.older, d, NULL, f->weights, &only_step, 1, false};
  mp_sweeper_run(&sweeper, &first, 0, 1);
  const int64_t values = 3 * (int64_t)mp_index_map_count(&halo.verts);
  MP_LAUNCH(mp_scale_values, values, d, weights[0].source_term, b.newer);
  mp_fill(b.older, 0, (size_t)values * sizeof *b.older);

  const mp_restart_state state = {2, 3, .variables = {&b.newer, &b.older}};
  int64_t done = mp_monitor_restore(f->monitor, f->mesh, &state);
  for (int at = 0; done > 0 && at < state.count; at++)
    mp_halo_enter(&halo, *state.variables[at]);
  done = MP_MAX(done, 1);
  mp_progress_count("iterations", done, passes);
  for (bool goes_on = mp_agree(); goes_on && done < passes;) {
    const int64_t end = MP_MIN(done + iterations_between_polls(f, &halo), passes);
    mp_sweeper_run(&sweeper, &b, done, end);
    done = end;
    goes_on = poll_unless_done(f, &state, done);
  }
  mp_halo_leave(&halo, b.newer);
  *size = mp_halo_measure(&halo);
  mp_sweeper_free(&sweeper);
  mp_halo_free(&halo);
  mp_free(b.older);
  return b.newer;
}

mp_filtered mp_filter_run(const mp_filter *f) {
  if (f->options->method != MP_SINC || f->options->iterations == 0)
    return relax(f);
  mp_filtered result = {.iterations = f->options->iterations};
  const double scale = is_single(f) ? frame_of(f->mesh).scale : 1;
  MP_SCRATCH double *displacements = sinc_displacements(f, scale, &result.halo);
  result.points = fetch_points(f, mp_index_map_count(verts_of(f)));
  MP_LAUNCH(mp_displace, values_of(f), displacements, scale, result.points);
  limit_moves(f, result.points);
  return result;
}
