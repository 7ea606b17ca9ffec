#include "pipeline/stages/stage.h"

#include "pipeline/adapt/decimate.h"
#include "pipeline/adapt/preserved.h"

static const char *const boundary_names[] = {"slide", "fixed", NULL};

static const mp_key keys[] = {
    {MP_KEY(mp_decimate_options, keep, MP_KEY_REAL), .excludes_min = true, .max = 1,
     .help = "stops at this fraction of the triangles"},
    {MP_KEY(mp_decimate_options, cells, MP_KEY_INTEGER), .min = 1, .max = 1e15,
     .help = "stops at so many triangles"},
    {MP_KEY(mp_decimate_options, max_error, MP_KEY_REAL), .max = INFINITY,
     .help = "no point of either surface ends further from the other"},
    {MP_KEY(mp_decimate_options, min_edge, MP_KEY_REAL), .max = INFINITY,
     .help = "collapses only shorter edges, and stops when none can go"},
    {MP_KEY(mp_decimate_options, min_angle, MP_KEY_REAL), .default_value = "5", .max = 60,
     .help = "a collapse makes no smaller angle, unless it improves on what was there"},
    {MP_KEY(mp_decimate_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .default_value = "slide",
     .help = "slide lets rims, creases and borders lose vertices; fixed keeps them all"},
    {MP_KEY(mp_decimate_options, feature_angle, MP_KEY_REAL), .max = 180,
     .help = "keeps creases, where faces meet at more than this angle"},
    {MP_KEY(mp_decimate_options, corner_angle, MP_KEY_REAL), .max = 180,
     .help =
         "a line that turns by more has a corner, which stays; by default feature_angle, or 30"},
    {MP_KEY(mp_decimate_options, avoid_intersections, MP_KEY_FLAG), .default_value = "false",
     .help = "makes no faces cross that did not"},
    {MP_KEY(mp_decimate_options, preserve, MP_KEY_NAMES),
     .help = "point fields whose error counts too, each against its own range"},
    {MP_KEY(mp_decimate_options, regions, MP_KEY_TEXT),
     .help = "a cell field; keeps the borders where its value changes"},
    {MP_KEY(mp_decimate_options, weight, MP_KEY_TEXT),
     .help = "a point field from 0 to 1; keeps more detail where it is low, and 0 pins a vertex"},
    {MP_KEY(mp_decimate_options, fixed, MP_KEY_NAMES),
     .help = "sets whose vertices stay as they are"},
    {0},
};

static mp_decimate_options options_of(const mp_stage *stage) {
  mp_decimate_options options = *(const mp_decimate_options *)stage->options;
  const bool slides = strcmp(boundary_names[options.boundary], "slide") == 0;
  options.boundary = slides ? MP_BOUNDARY_SLIDE : MP_BOUNDARY_FIXED;
  return options;
}

static void check(const mp_stage *stage) {
  const mp_decimate_options options = options_of(stage);
  mp_decimate_check(&options);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  mp_stage_check_regions_and_weight(stage, schema);
  mp_preserved_check(schema, ((const mp_decimate_options *)stage->options)->preserve);
  mp_stage_locate_refusal(stage);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_decimate_options options = options_of(stage);
  const mp_decimate_result result = mp_mesh_decimate(mesh, &options, stage->monitor);
  if (result.triangulated_cells > 0)
    mp_json_set_count(metrics, "triangulated_cells", result.triangulated_cells);
  mp_json_set_count(metrics, "passes", result.passes);
  mp_json_set_real(metrics, "error", result.error);
  mp_json_set_text(metrics, "stopped_by", result.stopped_by);
}

const mp_stage_kind mp_decimate_stage = {
    .op = "decimate",
    .summary = "collapses a surface's edges, those first that change its shape least",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .check_sets = mp_stage_check_fixed,
    .bytes_a_point = 360,
    .run = run,
};
