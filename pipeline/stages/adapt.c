#include "pipeline/stages/stage.h"

#include "pipeline/mesh/fields.h"
#include "pipeline/remesh/adapt.h"

static const char *const boundary_names[] = {
    [MP_BOUNDARY_FIXED] = "fixed", [MP_BOUNDARY_SLIDE] = "slide", NULL};

static const mp_key keys[] = {
    {MP_KEY(mp_adapt_options, size, MP_KEY_REAL_OR_TEXT), .excludes_min = true, .max = INFINITY,
     .help = "the length of the edges: a number, or a point or cell field"},
    {MP_KEY(mp_adapt_options, metric, MP_KEY_TEXT),
     .help =
         "a point field of tensors, xx yy zz xy yz xz or all 9, in which edges get the length 1"},
    {MP_KEY(mp_adapt_options, error, MP_KEY_TEXT),
     .help = "a point field whose interpolation error is evened out; needs cells"},
    {MP_KEY(mp_adapt_options, cells, MP_KEY_INTEGER), .min = 1, .max = 1e15,
     .help = "scales the sizes to make about so many tets or triangles"},
    {MP_KEY(mp_adapt_options, min_size, MP_KEY_REAL), .excludes_min = true, .max = INFINITY,
     .help = "no size is smaller, in any direction"},
    {MP_KEY(mp_adapt_options, max_size, MP_KEY_REAL), .excludes_min = true, .max = INFINITY,
     .help = "no size is larger"},
    {MP_KEY(mp_adapt_options, gradation, MP_KEY_REAL), .min = 1, .max = INFINITY,
     .help = "how much a size may grow from one cell to the next; 1.5 with error, otherwise off"},
    {MP_KEY(mp_adapt_options, max_distance, MP_KEY_REAL), .max = INFINITY,
     .help = "how far curved walls may move; by default a thousandth of the box's diagonal"},
    {MP_KEY(mp_adapt_options, feature_angle, MP_KEY_REAL), .default_value = "30", .max = 180,
     .help = "keeps creases, where faces meet at more than this angle"},
    {MP_KEY(mp_adapt_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .default_value = "slide",
     .help = "slide remeshes walls, rims, creases and borders too; fixed keeps them as they are"},
    {MP_KEY(mp_adapt_options, regions, MP_KEY_TEXT),
     .help = "a cell field; keeps the borders where its value changes"},
    {MP_KEY(mp_adapt_options, weight, MP_KEY_TEXT),
     .help =
         "a point field from 0 to 1; the vertices where it is 0 stay, with the cells between them"},
    {MP_KEY(mp_adapt_options, fixed, MP_KEY_NAMES), .help = "sets that stay as they are"},
    {MP_KEY(mp_adapt_options, avoid_intersections, MP_KEY_FLAG), .default_value = "false",
     .help = "makes no faces cross that did not"},
    {0},
};

static void check(const mp_stage *stage) {
  mp_adapt_check(stage->options);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  if (((const mp_adapt_options *)stage->options)->size.text)
    mp_stage_find_field(stage, "size", schema, MP_WANT_SCALAR);
  mp_stage_find_field(stage, "metric", schema, MP_WANT_POINTS | MP_WANT_TENSOR);
  mp_stage_find_field(stage, "error", schema, MP_WANT_POINTS);
  mp_stage_check_regions_and_weight(stage, schema);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_adapt_result result = mp_mesh_adapt(mesh, stage->options, stage->monitor);
  mp_json_set_count(metrics, "cycles", result.cycles);
  mp_json_set_real(metrics, "unit_edges", result.unit_edges);
  mp_json_set_real(metrics, "least_quality", result.shapes.least);
  mp_json_set_real(metrics, "mean_quality", result.shapes.mean);
  if (result.frozen_cells > 0)
    mp_json_set_count(metrics, "frozen_cells", result.frozen_cells);
  mp_json_set_real(metrics, "distance", result.distance);
}

const mp_stage_kind mp_adapt_stage = {
    .op = "adapt",
    .summary =
        "remeshes tets or triangles to a size, a metric or an error; with none, removes slivers",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .check_sets = mp_stage_check_fixed,
    .bytes_a_point = 1500,
    .run = run,
};
