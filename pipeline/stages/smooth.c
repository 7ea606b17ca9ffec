#include "pipeline/stages/stage.h"

#include "pipeline/parallel/comm.h"
#include "pipeline/smooth/smooth.h"

static const char *const method_names[] = {"laplace", "taubin", "sinc", NULL};
static const char *const boundary_names[] = {"fixed", "slide", "free", NULL};
static const char *const precision_names[] = {"double", "single", NULL};

typedef struct {
  mp_smooth_options operation; // First, so that a pointer to this struct points to it too.
  bool resample;
} smooth_keys;

static const mp_key keys[] = {
    {MP_KEY(mp_smooth_options, method, MP_KEY_CHOICE), .choices = method_names,
     .default_depends_on_mesh = true,
     .help = "the filter; by default sinc on surfaces, laplace on volumes and planar meshes"},
    {MP_KEY(mp_smooth_options, iterations, MP_KEY_INTEGER), .default_value = "20", .max = 1e9,
     .help = "passes; for taubin, pairs of passes"},
    {MP_KEY(mp_smooth_options, lambda, MP_KEY_REAL), .default_value = "0.5", .max = 1,
     .help = "laplace, taubin: the part of the way to its neighbours' mean that a vertex moves"},
    {MP_KEY(mp_smooth_options, mu, MP_KEY_REAL), .default_value = "-0.53", .min = -2, .max = 0,
     .help = "taubin: the same for the second pass, which undoes the shrinking"},
    {MP_KEY(mp_smooth_options, pass_band, MP_KEY_REAL), .default_value = "0.1",
     .excludes_min = true, .max = 2,
     .help = "sinc: lower values smooth more, and need more iterations"},
    {MP_KEY(mp_smooth_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .default_value = "fixed",
     .help = "what vertices on rims, outer faces, creases and borders may do"},
    {MP_KEY(mp_smooth_options, tolerance, MP_KEY_REAL), .max = INFINITY,
     .help = "laplace, taubin: stop once no vertex moves further in an iteration"},
    {MP_KEY(mp_smooth_options, feature_angle, MP_KEY_REAL), .max = 180,
     .help = "an edge whose faces' normals differ by more is a crease, and a boundary"},
    {MP_KEY(mp_smooth_options, corner_angle, MP_KEY_REAL), .max = 180,
     .help =
         "makes lines slide; one that turns by more has a corner. By default feature_angle, or 30"},
    {MP_KEY(mp_smooth_options, regions, MP_KEY_TEXT),
     .help = "a cell field; where its value changes is a boundary"},
    {MP_KEY(mp_smooth_options, weight, MP_KEY_TEXT),
     .help = "a point field from 0 to 1 that scales each step; 0 pins a vertex"},
    {MP_KEY(mp_smooth_options, max_move, MP_KEY_REAL), .max = 1e150,
     .help = "no vertex ends further from where it was"},
    {MP_KEY(mp_smooth_options, guard, MP_KEY_FLAG), .default_depends_on_mesh = true,
     .help = "inverts no cell and turns no face over; by default on volumes and planar meshes"},
    {MP_KEY(mp_smooth_options, min_quality, MP_KEY_REAL), .max = 1,
     .help = "the guard's floor, in place of the input's least scaled Jacobian"},
    {MP_KEY(mp_smooth_options, keep_layers, MP_KEY_FLAG), .default_depends_on_mesh = true,
     .help = "as in optimize; by default on volumes and planar meshes"},
    {MP_KEY(mp_smooth_options, keep_volume, MP_KEY_FLAG), .default_value = "false",
     .help = "each closed part, and each material, keeps its volume"},
    {MP_KEY(mp_smooth_options, avoid_intersections, MP_KEY_FLAG), .default_value = "false",
     .help = "makes no faces cross that did not"},
    {MP_KEY(mp_smooth_options, precision, MP_KEY_CHOICE), .choices = precision_names,
     .default_value = "double",
     .help = "single makes the sweeps in float32; the points keep their type"},
    {MP_KEY(mp_smooth_options, fixed, MP_KEY_NAMES),
     .help = "sets whose vertices stay as they are"},
    MP_RESAMPLE_KEY(smooth_keys),
    {0},
};

static bool resamples(const mp_stage *stage) {
  return ((const smooth_keys *)stage->options)->resample;
}

static void check_keys_suit(const mp_stage *stage, int method) {
  static const struct {
    const char *key, *methods;
  } uses[] = {{"lambda", "laplace or taubin"},
              {"mu", "taubin"},
              {"pass_band", "sinc"},
              {"tolerance", "laplace or taubin"}};
  const mp_smooth_options *options = stage->options;
  for (int at = 0; at < MP_COUNT_OF(uses); at++) {
    const mp_setting *given = mp_setting_find(stage->setting, uses[at].key);
    if (given && !strstr(uses[at].methods, method_names[method]))
      mp_setting_refuse(given, "method %s%s does not use %s; remove it, or set method to %s",
                        method_names[method],
                        options->method < 0 ? ", the default for this mesh," : "", uses[at].key,
                        uses[at].methods);
  }
}

// Corners matter only to vertices that slide.
static mp_smooth_options options_of(const mp_stage *stage) {
  mp_smooth_options options = *(const mp_smooth_options *)stage->options;
  if (!isnan(options.corner_angle) && !mp_setting_find(stage->setting, "boundary"))
    options.boundary = MP_BOUNDARY_SLIDE;
  return options;
}

static void check(const mp_stage *stage) {
  const mp_smooth_options options = options_of(stage);
  if (options.method >= 0)
    check_keys_suit(stage, options.method);
  mp_smooth_check(&options);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_smooth_options defaults = mp_smooth_defaults(mesh);
  mp_stage_note_default(stage, "method", method_names[defaults.method]);
  mp_stage_note_default(stage, "guard", defaults.guard ? "true" : "false");
  mp_stage_note_default(stage, "keep_layers", defaults.keep_layers ? "true" : "false");
  mp_smooth_options options = options_of(stage);
  options.method = options.method < 0 ? defaults.method : options.method;
  options.guard = mp_setting_find(stage->setting, "guard")
                      ? options.guard
                      : defaults.guard || !isnan(options.min_quality);
  options.keep_layers =
      mp_setting_find(stage->setting, "keep_layers") ? options.keep_layers : defaults.keep_layers;
  check_keys_suit(stage, options.method);

  const mp_smooth_result result = mp_mesh_smooth(mesh, &options, stage->monitor);
  mp_json_set_text(metrics, "method", method_names[options.method]);
  mp_json_set_count(metrics, "iterations", result.iterations);
  mp_json_set_count(metrics, "fixed_points", result.fixed_points);
  if (mp_ranks() > 1) {
    mp_json_set_count(metrics, "halo_rings", result.halo.rings);
    mp_json_set_count(metrics, "halo_points", result.halo.ghosts);
    mp_json_set_count(metrics, "halo_messages", result.halo.neighbour_ranks);
  }
  if (result.held_back >= 0)
    mp_json_set_count(metrics, "held_back", result.held_back);
  mp_json_set_real(metrics, "largest_move", result.largest_move);
}

const mp_stage_kind mp_smooth_stage = {
    .op = "smooth",
    .summary = "moves each vertex towards the mean of its edge neighbours",
    .keys = keys,
    .check = check,
    .check_fields = mp_stage_check_regions_and_weight,
    .check_sets = mp_stage_check_fixed,
    .resamples = resamples,
    .run = run,
};
