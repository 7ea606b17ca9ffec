#include "pipeline/filter.h"

#include "kernels/bodies/smooth.h"
#include "kernels/host.h"
#include "kernels/memory.h"
#include "kernels/sinc.h"
#include "pipeline/comm.h"
#include "pipeline/moves.h"
#include "pipeline/partition.h"
#include "pipeline/sweeper.h"

static const mp_verts *verts_of(const mp_filter *f) {
  return &f->mesh->partition->verts;
}

static int64_t values_of(const mp_filter *f) {
  return 3 * (int64_t)mp_verts_count(verts_of(f));
}

static double *new_rows(const mp_filter *f) {
  return mp_sweep_alloc(mp_verts_count(verts_of(f)));
}

// Planning costs a few sweeps, and in a volume too little lies far enough from a patch's edge.
static bool batches_pay(const mp_filter *f) {
  return f->iterations >= 32 && !f->weights && !(f->mesh->types & MP_SOLID_TYPES);
}

static double *fetch_points(const mp_filter *f) {
  double *points = new_rows(f);
  mp_partition_fetch(f->mesh->partition, f->mesh->points, sizeof(mp_vec), points);
  return points;
}

static void swap(double **a, double **b) {
  double *held = *a;
  *a = *b;
  *b = held;
}

static void limit_moves(const mp_filter *f, double *points) {
  if (!isnan(f->max_move))
    MP_LAUNCH(mp_limit_moves, mp_verts_count(verts_of(f)), f->start, f->max_move,
              f->mesh->schema.point_type == MP_FLOAT32 ? 0x1p-23 : 0x1p-52, points);
}

// After the iterations from `before` to `done`. Returns false if the job must stop.
static bool pause_now_and_then(const mp_filter *f, const mp_state *state, int64_t before,
                               int64_t done) {
  const int64_t between = mp_sweeps_between_pauses(f->mesh);
  return before / between == done / between || done == f->iterations ||
         mp_course_pause(f->course, f->mesh, state, done, f->iterations);
}

static mp_frame frame_of(const mp_mesh *mesh) {
  const mp_box box = mp_mesh_box(mesh);
  mp_frame frame = {.scale = 0x1p-1000};
  for (int axis = 0; axis < 3; axis++) {
    frame.middle[axis] = box.low[axis] / 2 + box.high[axis] / 2;
    if (box.high[axis] > box.low[axis])
      frame.scale = fmax(frame.scale, ldexp(1, ilogb(box.high[axis] - box.low[axis])));
  }
  return frame;
}

typedef struct {
  const mp_filter *filter;
  mp_sweeper sweeper;
  bool reframes; // Single-precision passes enter and leave the frame one by one.
  mp_frame frame;
  double *points, *other, *before;
} relaxation;

static void run_pass(relaxation *r, double factor) {
  const mp_filter *f = r->filter;
  MP_SCRATCH double *framed = r->reframes ? new_rows(f) : NULL;
  if (r->reframes) {
    MP_LAUNCH(mp_enter_frame, values_of(f), r->frame, r->points, framed);
    if (!mp_agree())
      return;
  }
  mp_sweeper_run(&r->sweeper, (mp_sweep_args){.from = r->reframes ? framed : r->points,
                                              .to = r->other,
                                              .own_weight = 1,
                                              .step_weight = factor,
                                              .vert_weights = f->weights,
                                              .is_single = f->is_single});
  if (r->reframes)
    MP_LAUNCH(mp_leave_frame, values_of(f), r->frame, r->other, r->points);
  else
    swap(&r->points, &r->other);
  limit_moves(f, r->points);
}

// Returns false if the stage must stop.
static bool run_iteration(relaxation *r, int64_t done) {
  const mp_filter *f = r->filter;
  const bool is_traced =
      f->course->traces && (done % ((int64_t)1 << MP_MAX(mp_bits_below(done) - 4, 0)) == 0);
  const bool measures = is_traced || !isnan(f->tolerance);
  if (measures)
    mp_copy(r->before, r->points, (size_t)values_of(f) * sizeof *r->before);
  run_pass(r, f->lambda);
  if (f->method == MP_TAUBIN)
    run_pass(r, f->mu);
  if (f->tracks) { // At once, as a curved boundary would shrink far from its own tracks.
    mp_tracks_return(f->tracks, NULL, r->points);
    mp_verts_fill_ghosts(verts_of(f), r->points, sizeof(mp_vec));
  }
  if (!measures)
    return !f->tracks || mp_agree();
  const double move = mp_longest_move_of(r->before, r->points, verts_of(f)->own.count);
  if (is_traced)
    mp_course_trace(f->course, "largest move", done + 1,
                    f->is_single && !r->reframes ? move * r->frame.scale : move);
  return !(move <= f->tolerance) && mp_agree();
}

static void run_batch(relaxation *r) {
  const mp_filter *f = r->filter;
  double *const arrays[2] = {r->points, r->other};
  mp_sweep_args passes[MP_SCHEDULED_SWEEPS];
  for (int at = 0; at < MP_SCHEDULED_SWEEPS; at++)
    passes[at] =
        (mp_sweep_args){.from = arrays[at % 2],
                        .to = arrays[1 - at % 2],
                        .own_weight = 1,
                        .step_weight = at % 2 && f->method == MP_TAUBIN ? f->mu : f->lambda,
                        .is_single = f->is_single};
  if (mp_sweeper_run_batch(&r->sweeper, passes) == r->other)
    swap(&r->points, &r->other);
}

static int64_t iterate(relaxation *r) {
  const mp_filter *f = r->filter;
  const int at_once = r->sweeper.batch / (f->method == MP_TAUBIN ? 2 : 1);
  const mp_state state = {1, 3, .variables = {&r->points}};
  int64_t done = mp_course_restore(f->course, f->mesh, &state);
  for (bool goes_on = mp_agree(); goes_on && done < f->iterations;) {
    const int64_t before = done;
    if (at_once > 0 && done + at_once <= f->iterations) {
      run_batch(r);
      done += at_once;
    } else {
      goes_on = run_iteration(r, done);
      done++;
    }
    goes_on = goes_on && pause_now_and_then(f, &state, before, done);
  }
  return done;
}

static int64_t relax(const mp_filter *f, double **points) {

  const bool is_plain = isnan(f->tolerance) && isnan(f->max_move) && !f->tracks;
  const bool stays_framed = f->is_single && is_plain;
  relaxation r = {f, .reframes = f->is_single && !is_plain, .points = fetch_points(f),
                  .other = new_rows(f),
                  .before = isnan(f->tolerance) && !f->course->traces ? NULL : new_rows(f)};
  if (f->is_single)
    r.frame = frame_of(f->mesh);
  if (stays_framed)
    MP_LAUNCH(mp_enter_frame, values_of(f), r.frame, r.points, r.points);
  r.sweeper = mp_sweeper_create(verts_of(f), f->graph,
                                is_plain && !r.before && batches_pay(f) ? MP_BATCHES_OF_PLAIN_PASSES
                                                                        : MP_ONE_BY_ONE);
  const int64_t done = iterate(&r);
  mp_sweeper_free(&r.sweeper);
  mp_free(r.other);
  mp_free(r.before);
  *points = stays_framed ? fetch_points(f) : r.points;
  if (stays_framed) {
    MP_LAUNCH(mp_leave_frame, values_of(f), r.frame, r.points, *points);
    mp_free(r.points);
  }
  return done;
}

// Sums the filter's displacement (sinc.h) by Clenshaw's recurrence, with d = A(x) - x:
// b[k] = q[k] d + 2 M b[k + 1] - b[k + 2], where 2 M b = 2 b + (A(b) - b). The last step has M
// alone. In single precision d is on the frame's scale.
static double *sinc_displacements(const mp_filter *f, double scale) {
  const int passes = (int)f->iterations;
  MP_HOST_SCRATCH double *q = mp_sinc_displacement_coefficients(passes, f->pass_band);
  MP_SCRATCH double *d = new_rows(f), *older = fetch_points(f);
  double *newer = new_rows(f);
  mp_sweeper sweeper =
      mp_sweeper_create(verts_of(f), f->graph, batches_pay(f) ? MP_ANY_BATCHES : MP_ONE_BY_ONE);
  mp_sweeper_run(&sweeper,
                 (mp_sweep_args){
                     .from = older, .to = d, .step_weight = 1 / scale, .vert_weights = f->weights});
  MP_LAUNCH(mp_scale_values, values_of(f), d, q[passes - 1], newer);
  mp_fill(older, 0, (size_t)values_of(f) * sizeof *older);
  const mp_state state = {2, 3, .variables = {&newer, &older}};
  int done = (int)mp_course_restore(f->course, f->mesh, &state);
  done = MP_MAX(done, 1);
  for (bool goes_on = mp_agree(); goes_on && done < passes;) {
    const int count = sweeper.batch > 0 && done + sweeper.batch <= passes ? sweeper.batch : 1;
    mp_sweep_args steps[MP_SCHEDULED_SWEEPS];
    for (int at = 0; at < count; at++) {
      const int k = passes - 1 - done++;
      const double m = k > 0 ? 2 : 1;
      steps[at] = (mp_sweep_args){.from = newer,
                                  .to = older,
                                  .own_weight = m,
                                  .step_weight = m / 2,
                                  .drive = d,
                                  .drive_weight = q[k],
                                  .vert_weights = f->weights,
                                  .is_single = f->is_single};
      swap(&newer, &older);
    }
    if (count > 1)
      mp_sweeper_run_batch(&sweeper, steps);
    else
      mp_sweeper_run(&sweeper, steps[0]);
    goes_on = pause_now_and_then(f, &state, done - count, done);
  }
  mp_sweeper_free(&sweeper);
  return newer;
}

int64_t mp_filter_run(const mp_filter *f, double **points) {
  if (f->method != MP_SINC || f->iterations == 0)
    return relax(f, points);
  const double scale = f->is_single ? frame_of(f->mesh).scale : 1;
  MP_SCRATCH double *displacements = sinc_displacements(f, scale);
  *points = fetch_points(f);
  MP_LAUNCH(mp_displace, values_of(f), displacements, scale, *points);
  limit_moves(f, *points);
  return f->iterations;
}
