#include "pipeline/stages/stage.h"

#include "pipeline/smooth/optimize.h"

static const char *const boundary_names[] = {"fixed", "slide", NULL};

typedef struct {
  mp_optimize_options operation; // First, so that a pointer to this struct points to it too.
  bool resample;
} optimize_keys;

static const mp_key keys[] = {
    {MP_KEY(mp_optimize_options, sweeps, MP_KEY_INTEGER), .default_value = "30", .max = 1e6,
     .help = "how often each vertex takes a step"},
    {MP_KEY(mp_optimize_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .default_value = "fixed",
     .help = "slide moves boundary vertices where that keeps the exact shape"},
    {MP_KEY(mp_optimize_options, regions, MP_KEY_TEXT),
     .help = "a cell field; where its value changes is a boundary"},
    {MP_KEY(mp_optimize_options, weight, MP_KEY_TEXT),
     .help = "a point field from 0 to 1 that scales each step; 0 pins a vertex"},
    {MP_KEY(mp_optimize_options, keep_layers, MP_KEY_FLAG), .default_value = "true",
     .help = "leaves boundary layers and well-graded blocks as they are"},
    {MP_KEY(mp_optimize_options, fixed, MP_KEY_NAMES),
     .help = "sets whose vertices stay as they are"},
    MP_RESAMPLE_KEY(optimize_keys),
    {0},
};

static bool resamples(const mp_stage *stage) {
  return ((const optimize_keys *)stage->options)->resample;
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_optimize_result result = mp_mesh_optimize(mesh, stage->options, stage->monitor);
  mp_json_set_count(metrics, "layer_points", result.layer_points);
  mp_json_set_count(metrics, "fixed_points", result.fixed_points);
  mp_json_set_count(metrics, "held_back", result.held_back);
  mp_json_set_real(metrics, "least_before", result.least_before);
  mp_json_set_real(metrics, "least", result.least);
  mp_json_set_real(metrics, "largest_move", result.largest_move);
}

const mp_stage_kind mp_optimize_stage = {
    .op = "optimize",
    .summary = "untangles a volume or planar mesh, and raises its worst cells",
    .keys = keys,
    .check_fields = mp_stage_check_regions_and_weight,
    .check_sets = mp_stage_check_fixed,
    .bytes_a_point = 660,
    .resamples = resamples,
    .run = run,
};
