#include "pipeline/stages/stage.h"

#include "kernels/bodies/smooth.h"
#include "kernels/host.h"
#include "kernels/memory.h"
#include "kernels/sinc.h"
#include "pipeline/comm.h"
#include "pipeline/moves.h"
#include "pipeline/partition.h"
#include "pipeline/sweeper.h"

enum { LAPLACE, TAUBIN, SINC };
static const char *const method_names[] = {"laplace", "taubin", "sinc", NULL};

enum { FIXED, FREE };
static const char *const boundary_names[] = {"fixed", "free", NULL};

enum { MOST_SINC_PASSES = 10000 }; // Finding the filter takes up to 500 rounds over all of them.

typedef struct {
  int method, boundary;
  int64_t iterations;
  double lambda, mu, pass_band, tolerance;
} smooth_options;

static const mp_key keys[] = {
    {MP_KEY(smooth_options, method, MP_KEY_CHOICE), .choices = method_names,
     .help = "the filter; by default sinc on surfaces, laplace on volumes and planar meshes"},
    {MP_KEY(smooth_options, iterations, MP_KEY_INTEGER), .fallback = "20", .most = 1e9,
     .help = "passes; for taubin, pairs of passes"},
    {MP_KEY(smooth_options, lambda, MP_KEY_REAL), .fallback = "0.5", .most = 1,
     .help = "laplace, taubin: the part of the way to its neighbours' mean that a vertex moves"},
    {MP_KEY(smooth_options, mu, MP_KEY_REAL), .fallback = "-0.53", .least = -2, .most = 0,
     .help = "taubin: the same for the second pass, which undoes the shrinking"},
    {MP_KEY(smooth_options, pass_band, MP_KEY_REAL), .fallback = "0.1", .excludes_least = true,
     .most = 2, .help = "sinc: lower values smooth more, and need more iterations"},
    {MP_KEY(smooth_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .fallback = "fixed", .help = "fixed pins rims, non-manifold edges and a volume's outer faces"},
    {MP_KEY(smooth_options, tolerance, MP_KEY_REAL), .most = INFINITY,
     .help = "laplace, taubin: stop once no vertex moves further in an iteration"},
    {0},
};

static void check_keys_suit(const mp_stage *stage, int method) {
  static const struct {
    const char *key, *methods;
  } uses[] = {{"lambda", "laplace or taubin"},
              {"mu", "taubin"},
              {"pass_band", "sinc"},
              {"tolerance", "laplace or taubin"}};
  const smooth_options *options = stage->options;
  for (int at = 0; at < MP_COUNT_OF(uses); at++) {
    const mp_setting *given = mp_setting_find(stage->setting, uses[at].key);
    if (given && !strstr(uses[at].methods, method_names[method]))
      mp_setting_refuse(given, "method %s%s does not use %s; remove it, or set method to %s",
                        method_names[method],
                        options->method < 0 ? ", the default for this mesh," : "", uses[at].key,
                        uses[at].methods);
  }
  if (method == SINC && options->iterations > MOST_SINC_PASSES)
    mp_setting_refuse(mp_setting_find(stage->setting, "iterations"), "must be at most %d for sinc",
                      MOST_SINC_PASSES);
}

static void check(const mp_stage *stage) {
  const smooth_options *options = stage->options;
  if (options->method >= 0)
    check_keys_suit(stage, options->method);
}

static int default_method(const mp_mesh *mesh) {
  return mesh->types & MP_SOLID_TYPES || mp_mesh_flat_axis(mesh) >= 0 ? LAPLACE : SINC;
}

static void swap(double **a, double **b) {
  double *held = *a;
  *a = *b;
  *b = held;
}

// Laplace or Taubin passes over `*points`, which may be replaced. Returns the iterations made.
static int64_t relax(const mp_verts *verts, const mp_graph *graph, const smooth_options *options,
                     bool has_mu, double **points) {
  const bool has_tolerance = !isnan(options->tolerance);
  MP_SCRATCH double *other = mp_sweep_alloc(mp_verts_count(verts));
  MP_SCRATCH double *third = has_mu && has_tolerance ? mp_sweep_alloc(mp_verts_count(verts)) : NULL;
  mp_sweeper sweeper = mp_sweeper_create(verts, graph);
  int64_t done = 0;
  for (bool goes_on = mp_agree(); goes_on && done < options->iterations; done++) {
    const double *before = *points;
    mp_sweeper_run(&sweeper, (mp_sweep_args){.from = *points,
                                             .to = other,
                                             .own_weight = 1,
                                             .step_weight = options->lambda});
    swap(points, &other);
    if (has_mu) {
      double **free_array = third ? &third : &other; // A tolerance needs `before` kept.
      mp_sweeper_run(&sweeper, (mp_sweep_args){.from = *points,
                                               .to = *free_array,
                                               .own_weight = 1,
                                               .step_weight = options->mu});
      swap(points, free_array);
    }
    if (has_tolerance)
      goes_on = mp_longest_move_of(before, *points, verts->own.count) > options->tolerance;
  }
  mp_sweeper_free(&sweeper);
  return done;
}

// Sums the filter's displacement (sinc.h) by Clenshaw's recurrence, with d = A(x) - x:
// b[k] = q[k] d + 2 M b[k + 1] - b[k + 2], where 2 M b = 2 b + (A(b) - b). The last step has M
// alone.
static void filter_sinc(const mp_verts *verts, const mp_graph *graph, int passes, double pass_band,
                        double *points) {
  MP_HOST_SCRATCH double *q = mp_sinc_displacement_coefficients(passes, pass_band);
  const int64_t values = 3 * (int64_t)mp_verts_count(verts);
  MP_SCRATCH double *d = mp_sweep_alloc(mp_verts_count(verts));
  MP_SCRATCH double *newer = mp_sweep_alloc(mp_verts_count(verts));
  MP_SCRATCH double *older = mp_sweep_alloc(mp_verts_count(verts));
  mp_sweeper sweeper = mp_sweeper_create(verts, graph);
  mp_sweeper_run(&sweeper, (mp_sweep_args){.from = points, .to = d, .step_weight = 1});
  MP_LAUNCH(mp_scale_values, values, d, q[passes - 1], newer);
  mp_fill(older, 0, (size_t)values * sizeof *older);
  for (int k = passes - 2; k >= 0; k--) {
    const double m = k > 0 ? 2 : 1;
    mp_sweeper_run(&sweeper, (mp_sweep_args){.from = newer,
                                             .to = older,
                                             .own_weight = m,
                                             .step_weight = m / 2,
                                             .drive = d,
                                             .drive_weight = q[k]});
    swap(&newer, &older);
  }
  mp_sweeper_free(&sweeper);
  MP_LAUNCH(mp_displace, 3 * (int64_t)verts->own.count, newer, points);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *measured) {
  const smooth_options *options = stage->options;
  const int method = options->method >= 0 ? options->method : default_method(mesh);
  mp_stage_require_linear(stage, mesh);
  check_keys_suit(stage, method);
  if (!mp_agree())
    return;

  mp_partition *partition = mp_partition_of(mesh);
  const mp_graph *graph = mp_partition_graph(partition, options->boundary == FIXED);
  MP_SCRATCH double *points = mp_sweep_alloc(mp_verts_count(&partition->verts));
  mp_partition_fetch(partition, mesh->points, 3 * sizeof *points, points);
  int64_t iterations = options->iterations;
  if (method != SINC)
    iterations = relax(&partition->verts, graph, options, method == TAUBIN, &points);
  else if (iterations > 0)
    filter_sinc(&partition->verts, graph, (int)iterations, options->pass_band, points);
  const double move = mp_mesh_adopt_points(mesh, points);
  if (isinf(move))
    mp_setting_refuse(
        stage->setting,
        "the coordinates overflow; scale the mesh down, or give taubin a mu nearer -lambda");

  mp_json_set_text(measured, "method", method_names[method]);
  mp_json_set_count(measured, "iterations", iterations);
  mp_json_set_count(measured, "fixed_points", mp_comm_sum(graph->still_verts));
  mp_json_set_real(measured, "largest_move", move);
}

const mp_stage_kind mp_smooth_stage = {
    .op = "smooth",
    .summary = "moves each vertex towards the mean of its edge neighbours",
    .keys = keys,
    .options_bytes = sizeof(smooth_options),
    .check = check,
    .run = run,
};
