#include "pipeline/stages/stage.h"

#include "kernels/base/host.h"
#include "kernels/math/trig.h"
#include "pipeline/adapt/collapse.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/stages/field_keys.h"
#include "pipeline/topology/triangulate.h"

#include <inttypes.h>

enum { SLIDE, FIXED };
static const char *const boundary_names[] = {"slide", "fixed", NULL};

typedef struct {
  double keep, max_error, min_edge, min_angle, feature_angle;
  int64_t cells;
  int boundary;
  const char *regions, *weight;
} decimate_options;

static const mp_key keys[] = {
    {MP_KEY(decimate_options, keep, MP_KEY_REAL), .excludes_min = true, .max = 1,
     .help = "stops at this fraction of the triangles"},
    {MP_KEY(decimate_options, cells, MP_KEY_INTEGER), .min = 1, .max = 1e15,
     .help = "stops at so many triangles"},
    {MP_KEY(decimate_options, max_error, MP_KEY_REAL), .max = INFINITY,
     .help = "stops before the surface strays further than this length"},
    {MP_KEY(decimate_options, min_edge, MP_KEY_REAL), .max = INFINITY,
     .help = "collapses only shorter edges, and stops when none can go"},
    {MP_KEY(decimate_options, min_angle, MP_KEY_REAL), .default_value = "5", .max = 60,
     .help = "a collapse makes no smaller angle, unless it improves on what was there"},
    {MP_KEY(decimate_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .default_value = "slide",
     .help = "slide lets rims, creases and borders lose vertices; fixed keeps them all"},
    {MP_KEY(decimate_options, feature_angle, MP_KEY_REAL), .max = 180,
     .help = "keeps creases, where faces meet at more than this angle"},
    {MP_KEY(decimate_options, regions, MP_KEY_TEXT),
     .help = "a cell field; keeps the borders where its value changes"},
    {MP_KEY(decimate_options, weight, MP_KEY_TEXT),
     .help = "a point field from 0 to 1; keeps more detail where it is low, and 0 pins a vertex"},
    {0},
};

static void check(const mp_stage *stage) {
  const decimate_options *options = stage->options;
  if (isnan(options->keep) && options->cells < 0 && isnan(options->max_error) &&
      isnan(options->min_edge))
    mp_setting_refuse(stage->setting, "decimate needs keep, cells, max_error or min_edge");
}

static void triangulate(mp_mesh *mesh, json_t *metrics) {
  const mp_gid polygons = mp_mesh_count_cells(mesh, MP_POLYGON_TYPES & ~MP_TYPE_BIT(MP_TRIANGLE));
  mp_log("decimate: first cutting %" PRId64 " quads and polygons into triangles", polygons);
  mp_json_set_count(metrics, "triangulated_cells", polygons);
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  mp_row_map map;
  const mp_cells cut = mp_cells_triangulate(&mesh->cells, points, &map);
  mp_mesh_replace_cells(mesh, &map, cut);
  mp_row_map_free(&map);
}

static mp_collapse_limits limits_of(const decimate_options *options, const mp_mesh *mesh) {
  const double least_degrees = 0.01; // Even with no min_angle, no triangle is to lose its area.
  const double sine = mp_sin(fmax(options->min_angle, least_degrees) * (MP_PI / 180));
  return (mp_collapse_limits){sine * sine, fmin(options->min_edge * options->min_edge, INFINITY),
                              options->max_error, mesh->schema.point_type == MP_FLOAT32};
}

static mp_ring_mesh open_one_rings(const mp_stage *stage, mp_mesh *mesh) {
  const decimate_options *options = stage->options;
  MP_SCRATCH uint64_t *regions = mp_stage_regions(stage, mesh);
  MP_SCRATCH double *weights = mp_stage_weights(stage, mesh);
  return mp_ring_mesh_create(mesh, &(mp_one_ring_options){regions, weights, options->feature_angle,
                                                          options->boundary == FIXED});
}

static const char *why_stopped(const decimate_options *options, const mp_ring_mesh *one_rings,
                               const mp_collapse_limits *limits, mp_gid target) {
  static const char *const obstacles[MP_OBSTACLES][2] = {
      [MP_NO_OBSTACLE] = {"boundary", "rims, creases, borders or weights hold every vertex that is "
                                      "left; if the mesh is a soup, weld it first"},
      [MP_TOO_LONG] = {"min_edge"},
      [MP_TOO_FAR] = {"max_error"},
      [MP_TOO_THIN] = {"min_angle", "most collapses would now break min_angle; lower it to go on"},
      [MP_FOLD] = {"folds", "most collapses would now fold the surface"},
      [MP_TOPOLOGY] = {"topology", "most collapses would now close a hole or pinch the surface"},
  };
  if (one_rings->triangles <= target && target > 0)
    return target == options->cells ? "cells" : "keep";
  const char *const *why = obstacles[mp_commonest_obstacle(one_rings, limits)];
  if (why[1] && target > 0 && one_rings->triangles - target > target / 100 && mp_agree())
    mp_warn("decimate stopped at %" PRId64 " triangles, not %" PRId64 ": %s", one_rings->triangles,
            target, why[1]);
  return why[0];
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const decimate_options *options = stage->options;
  mp_progress_part("set-up", NULL);
  mp_stage_require_linear(stage, mesh);
  mp_stage_require_types(stage, mesh, ~MP_SOLID_TYPES,
                         "it takes surfaces, so put a stage with op = \"surface\" before it");
  if (mesh->types & MP_POLYGON_TYPES & ~MP_TYPE_BIT(MP_TRIANGLE))
    triangulate(mesh, metrics);
  mp_gid target = MP_MAX(options->cells, 0);
  if (!isnan(options->keep)) {
    const double triangles = (double)mp_mesh_count_cells(mesh, MP_TYPE_BIT(MP_TRIANGLE));
    target = MP_MAX(target, (mp_gid)fmax(1, round(options->keep * triangles)));
  }
  if (!mp_agree())
    return;

  mp_ring_mesh one_rings = mp_restart_saved_iterations(stage->restart) > 0
                               ? mp_ring_mesh_restore(mesh, stage->restart)
                               : open_one_rings(stage, mesh);
  const mp_collapse_limits limits = limits_of(options, mesh);
  mp_json_set_count(metrics, "passes",
                    mp_collapse_edges(&one_rings, &limits, target, stage->restart, mesh));

  mp_progress_part(NULL, NULL);
  mp_json_set_real(
      metrics, "error",
      mp_largest_of((mp_sample){one_rings.one_rings.errors, NULL}, one_rings.verts.own.count));
  mp_json_set_text(metrics, "stopped_by", why_stopped(options, &one_rings, &limits, target));
  mp_ring_mesh_finish(&one_rings, mesh);
}

const mp_stage_kind mp_decimate_stage = {
    .op = "decimate",
    .summary = "collapses a surface's edges, those first that change its shape least",
    .keys = keys,
    .check = check,
    .check_fields = mp_stage_check_regions_and_weight,
    .bytes_a_point = 360,
    .run = run,
};
