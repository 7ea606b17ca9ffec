#include "pipeline/stages/stage.h"

#include "kernels/backend/memory.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/smooth/filter.h"
#include "pipeline/stages/field_keys.h"

static const char *const method_names[] = {"laplace", "taubin", "sinc", NULL};

enum { FIXED, SLIDE, FREE };
static const char *const boundary_names[] = {"fixed", "slide", "free", NULL};

enum { DOUBLE, SINGLE };
static const char *const precision_names[] = {"double", "single", NULL};

enum { MAX_SINC_PASSES = 10000 }; // Finding the filter takes up to 500 rounds over all of them.

typedef struct {
  int method, boundary, precision;
  int64_t iterations;
  double lambda, mu, pass_band, tolerance, feature_angle, max_move;
  const char *regions, *weight;
  bool guard;
} smooth_options;

static const mp_key keys[] = {
    {MP_KEY(smooth_options, method, MP_KEY_CHOICE), .choices = method_names,
     .default_depends_on_mesh = true,
     .help = "the filter; by default sinc on surfaces, laplace on volumes and planar meshes"},
    {MP_KEY(smooth_options, iterations, MP_KEY_INTEGER), .default_value = "20", .max = 1e9,
     .help = "passes; for taubin, pairs of passes"},
    {MP_KEY(smooth_options, lambda, MP_KEY_REAL), .default_value = "0.5", .max = 1,
     .help = "laplace, taubin: the part of the way to its neighbours' mean that a vertex moves"},
    {MP_KEY(smooth_options, mu, MP_KEY_REAL), .default_value = "-0.53", .min = -2, .max = 0,
     .help = "taubin: the same for the second pass, which undoes the shrinking"},
    {MP_KEY(smooth_options, pass_band, MP_KEY_REAL), .default_value = "0.1", .excludes_min = true,
     .max = 2, .help = "sinc: lower values smooth more, and need more iterations"},
    {MP_KEY(smooth_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .default_value = "fixed",
     .help = "what vertices on rims, outer faces, creases and borders may do"},
    {MP_KEY(smooth_options, tolerance, MP_KEY_REAL), .max = INFINITY,
     .help = "laplace, taubin: stop once no vertex moves further in an iteration"},
    {MP_KEY(smooth_options, feature_angle, MP_KEY_REAL), .max = 180,
     .help = "an edge whose faces' normals differ by more is a crease, and a boundary"},
    {MP_KEY(smooth_options, regions, MP_KEY_TEXT),
     .help = "a cell field; where its value changes is a boundary"},
    {MP_KEY(smooth_options, weight, MP_KEY_TEXT),
     .help = "a point field from 0 to 1 that scales each step; 0 pins a vertex"},
    {MP_KEY(smooth_options, max_move, MP_KEY_REAL), .max = 1e150,
     .help = "no vertex ends further from where it was"},
    {MP_KEY(smooth_options, guard, MP_KEY_FLAG), .default_depends_on_mesh = true,
     .help = "inverts no cell and makes none the worst; by default on volumes and planar meshes"},
    {MP_KEY(smooth_options, precision, MP_KEY_CHOICE), .choices = precision_names,
     .default_value = "double",
     .help = "single makes the sweeps in float32; the points keep their type"},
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
  if (method == MP_SINC && options->iterations > MAX_SINC_PASSES)
    mp_setting_refuse(mp_setting_find(stage->setting, "iterations"), "must be at most %d for sinc",
                      MAX_SINC_PASSES);
}

static void check(const mp_stage *stage) {
  const smooth_options *options = stage->options;
  if (options->method >= 0)
    check_keys_suit(stage, options->method);
  if (options->boundary == FREE && (options->regions || !isnan(options->feature_angle)))
    mp_setting_refuse(
        mp_setting_find(stage->setting, options->regions ? "regions" : "feature_angle"),
        "this makes boundaries, which boundary = \"free\" lets go; remove one of them");
}

static void move_points(const mp_filter *filter, const mp_guard *guard, mp_mesh *mesh,
                        json_t *metrics) {
  const mp_filtered result = mp_filter_run(filter);
  MP_SCRATCH double *points = result.points;
  mp_json_set_count(metrics, "iterations", result.iterations);
  mp_json_set_count(metrics, "fixed_points", mp_comm_sum(filter->graph->still_verts));
  if (mp_ranks() > 1) {
    mp_json_set_count(metrics, "halo_rings", result.halo.rings);
    mp_json_set_count(metrics, "halo_points", result.halo.ghosts);
    mp_json_set_count(metrics, "halo_messages", result.halo.neighbour_ranks);
  }
  if (guard)
    mp_json_set_count(metrics, "held_back",
                      mp_guard_settle(guard, filter->projector, filter->max_move, points));
  mp_json_set_real(metrics, "largest_move", mp_mesh_adopt_points(mesh, points));
}

// For the boundaries that the partition's own graph does not know.
static void move_points_within_boundary(const mp_stage *stage, mp_filter filter,
                                        const mp_guard *guard, mp_mesh *mesh, json_t *metrics) {
  const smooth_options *options = stage->options;
  const bool slides = options->boundary == SLIDE;
  const double corner_cosine = mp_corner_cosine(options->feature_angle);
  MP_SCRATCH uint64_t *regions = mp_stage_regions(stage, mesh);
  mp_boundary boundary = mp_boundary_find(
      mesh, filter.start, regions,
      mesh->types & MP_SOLID_TYPES ? corner_cosine : mp_cosine_beyond(options->feature_angle),
      corner_cosine);
  mp_graph graph = mp_partition_create_graph(mesh->partition, !slides, &boundary.features);
  mp_boundary_projector projector =
      slides ? mp_boundary_projector_create(mesh, &boundary, filter.start)
             : (mp_boundary_projector){0};
  filter.graph = &graph;
  filter.projector = slides ? &projector : NULL;
  move_points(&filter, guard, mesh, metrics);
  mp_boundary_projector_free(&projector);
  mp_graph_free(&graph);
  mp_boundary_free(&boundary);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const smooth_options *options = stage->options;
  const bool fills_space = mp_mesh_fills_space(mesh);
  const int default_method = fills_space ? MP_LAPLACE : MP_SINC;
  const int method = options->method >= 0 ? options->method : default_method;
  mp_stage_note_default(stage, "method", method_names[default_method]);
  mp_stage_note_default(stage, "guard", fills_space ? "true" : "false");
  mp_stage_require_linear(stage, mesh);
  check_keys_suit(stage, method);
  MP_SCRATCH double *own_weights = mp_stage_weights(stage, mesh);
  if (!mp_agree())
    return;
  mp_json_set_text(metrics, "method", method_names[method]);

  const bool checks_cells = mp_setting_find(stage->setting, "guard") ? options->guard : fills_space;
  const bool needs_boundary =
      options->boundary == SLIDE || options->regions || !isnan(options->feature_angle);
  const bool settles = checks_cells || needs_boundary || !isnan(options->max_move);
  mp_progress_part("set-up", NULL);
  mp_partition *partition = mp_partition_of(mesh);
  mp_guard guard = settles ? mp_guard_create(mesh, checks_cells) : (mp_guard){0};
  MP_SCRATCH double *weights = mp_partition_fetched(partition, own_weights, sizeof *weights);
  mp_filter filter = {(mp_filter_method)method, options->iterations,
                      options->lambda,          options->mu,
                      options->pass_band,       options->tolerance,
                      options->max_move,        options->precision == SINGLE,
                      stage->restart,           mesh,
                      .start = guard.start,     .weights = weights};
  if (needs_boundary) {
    move_points_within_boundary(stage, filter, &guard, mesh, metrics);
  } else {
    filter.graph = mp_partition_graph(partition, options->boundary == FIXED);
    move_points(&filter, settles ? &guard : NULL, mesh, metrics);
  }
  mp_guard_free(&guard);
  if (json_is_null(json_object_get(metrics, "largest_move")))
    mp_setting_refuse(
        stage->setting,
        "the coordinates overflow; scale the mesh down, or give taubin a mu nearer -lambda");
}

const mp_stage_kind mp_smooth_stage = {
    .op = "smooth",
    .summary = "moves each vertex towards the mean of its edge neighbours",
    .keys = keys,
    .check = check,
    .check_fields = mp_stage_check_regions_and_weight,
    .run = run,
};
