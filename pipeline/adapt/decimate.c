#include "pipeline/adapt/decimate.h"

#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "kernels/math/trig.h"
#include "pipeline/adapt/collapse.h"
#include "pipeline/geometry/pins.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/topology/triangulate.h"

#include <inttypes.h>

void mp_decimate_check(const mp_decimate_options *options) {
  MP_CHECK_RANGE_OR_OFF(options, keep, MP_ABOVE_ZERO, 1);
  MP_CHECK_RANGE_OR_OFF(options, max_error, 0, INFINITY);
  MP_CHECK_RANGE_OR_OFF(options, min_edge, 0, INFINITY);
  MP_CHECK_RANGE(options, min_angle, 0, 60);
  MP_CHECK_RANGE_OR_OFF(options, feature_angle, 0, 180);
  MP_CHECK_RANGE_OR_OFF(options, corner_angle, 0, 180);
  MP_CHECK_RANGE(options, boundary, MP_BOUNDARY_FIXED, MP_BOUNDARY_SLIDE);
  if (options->boundary == MP_BOUNDARY_FIXED && !isnan(options->corner_angle))
    mp_refuse("corner_angle",
              "boundary = \"fixed\" keeps every vertex of a line; remove one of them");
  if (isnan(options->keep) && options->cells < 0 && isnan(options->max_error) &&
      isnan(options->min_edge))
    mp_refuse(NULL, "decimate needs keep, cells, max_error or min_edge");
}

// Returns how many cells it cut.
static mp_gid triangulate(mp_mesh *mesh) {
  const mp_gid polygons = mp_mesh_count_cells(mesh, MP_POLYGON_TYPES & ~MP_TYPE_BIT(MP_TRIANGLE));
  mp_log("decimate: first cutting %" PRId64 " quads and polygons into triangles", polygons);
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  const mp_totals totals = mp_mesh_take_totals(mesh, MP_TOTALS_OF_EACH_SET);
  mp_row_map map;
  const mp_cells cut = mp_cells_triangulate(&mesh->cells, points, &map);
  mp_mesh_replace_cells(mesh, &map, cut);
  mp_row_map_free(&map);
  mp_mesh_restore_totals(mesh, totals);
  return polygons;
}

static mp_collapse_limits limits_of(const mp_decimate_options *options, const mp_mesh *mesh) {
  const double least_degrees = 0.01; // Keeps triangles from degenerating when min_angle is 0.
  const double sine = mp_sin(fmax(options->min_angle, least_degrees) * (MP_PI / 180));
  return (mp_collapse_limits){sine * sine, fmin(options->min_edge * options->min_edge, INFINITY),
                              options->max_error, mesh->schema.point_type == MP_FLOAT32,
                              options->avoid_intersections};
}

static mp_ring_extras extras_of(const mp_decimate_options *options) {
  return (mp_ring_extras){!isnan(options->max_error), options->preserve};
}

static mp_ring_mesh open_ring_mesh(const mp_decimate_options *options, mp_mesh *mesh) {
  mp_mesh_close_vert_gaps(mesh); // The passes hash ids.
  mp_overlap_of(mesh);
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, options->regions);
  MP_SCRATCH double *weights = mp_mesh_weights(mesh, options->weight);
  // Twins go together, unless the orbits are those of periodic sides.
  const bool pins_twins =
      options->boundary == MP_BOUNDARY_SLIDE && mesh->schema.periodicity.count > 0;
  MP_SCRATCH int32_t *pins = mp_mesh_find_pins(mesh, options->fixed, pins_twins);
  return mp_ring_mesh_create(mesh,
                             &(mp_one_ring_options){regions, weights, options->feature_angle,
                                                    options->corner_angle,
                                                    options->boundary == MP_BOUNDARY_FIXED, pins},
                             extras_of(options));
}

// Each obstacle's name in the report, and the reason to warn with. Limits that the job sets need no
// warning.
static const char *const obstacles[MP_OBSTACLES][2] = {
    [MP_NO_OBSTACLE] = {"boundary",
                        "corners, fixed lines or weights hold every vertex that is left; "
                        "if the mesh is a soup, weld it first, and if its lines have "
                        "steps, raise corner_angle"},
    [MP_TOO_LONG] = {"min_edge"},
    [MP_TOO_FAR] = {"max_error"},
    [MP_TOO_THIN] = {"min_angle", "most collapses would then break min_angle; lower it to go on"},
    [MP_FOLD] = {"folds", "most collapses would then fold the surface"},
    [MP_TOPOLOGY] = {"topology", "most collapses would then close a hole or pinch the surface"},
    [MP_CROSSING] = {"avoid_intersections", "most collapses would then make faces cross"},
};

static mp_ring_mesh collapse(mp_mesh *mesh, const mp_decimate_options *options, mp_gid target,
                             const mp_monitor *monitor, mp_decimate_result *result) {
  mp_ring_mesh ring_mesh = mp_ring_mesh_can_restore(mesh, monitor, extras_of(options))
                               ? mp_ring_mesh_restore(mesh, monitor, extras_of(options))
                               : open_ring_mesh(options, mesh);
  const mp_collapse_limits limits = limits_of(options, mesh);
  result->passes = mp_collapse_edges(&ring_mesh, &limits, target, monitor, mesh);
  mp_progress_part(NULL, NULL);
  result->error =
      mp_largest_of((mp_sample){ring_mesh.rings.errors, NULL}, ring_mesh.verts.own.count);
  return ring_mesh;
}

// Chasing a count that the rules forbid ruins the shape round the few free vertices. So this starts
// again, with a quarter more triangles than were reached, and a bound on the error.
static void spare_shape(mp_mesh *mesh, const mp_decimate_options *options, mp_ring_mesh *ring_mesh,
                        mp_decimate_result *result) {
  const double harmless = 1e-3, allowed = 0.01; // Of the box's diagonal.
  const mp_box box = mp_mesh_box(mesh);
  const double diagonal = mp_box_diagonal(box);
  if (!isnan(options->max_error) || result->error <= harmless * diagonal)
    return;
  const mp_gid target = ring_mesh->triangles + ring_mesh->triangles / 4;
  mp_ring_mesh_free(ring_mesh);
  mp_decimate_options bounded = *options;
  bounded.max_error = allowed * diagonal;
  *ring_mesh = collapse(mesh, &bounded, target, NULL, result);
}

static void explain_stop(mp_mesh *mesh, const mp_decimate_options *options, mp_gid target,
                         mp_ring_mesh *ring_mesh, mp_decimate_result *result) {
  const mp_gid fewest = ring_mesh->triangles;
  if (fewest <= target && target > 0) {
    result->stopped_by = target == options->cells ? "cells" : "keep";
    return;
  }
  const mp_collapse_limits limits = limits_of(options, mesh);
  const char *const *why = obstacles[mp_commonest_obstacle(ring_mesh, &limits)];
  result->stopped_by = why[0];
  if (!why[1] || target == 0 || fewest - target <= target / 100 || !mp_agree())
    return;
  spare_shape(mesh, options, ring_mesh, result);
  MP_HOST_SCRATCH char *spared =
      mp_format("it could reach only %" PRId64 ", and that would ruin the shape, as ", fewest);
  mp_warn("decimate stopped at %" PRId64 " triangles, not %" PRId64 ": %s%s", ring_mesh->triangles,
          target, ring_mesh->triangles > fewest ? spared : "", why[1]);
}

mp_decimate_result mp_mesh_decimate(mp_mesh *mesh, const mp_decimate_options *options,
                                    const mp_monitor *monitor) {
  mp_decimate_result result = {.stopped_by = ""};
  mp_decimate_check(options);
  mp_progress_part("set-up", NULL);
  mp_mesh_require_linear(mesh, "decimate");
  mp_mesh_require_types(mesh, "decimate", ~MP_SOLID_TYPES,
                        "it takes surfaces, so put a stage with op = \"surface\" before it");
  if (mp_monitor_saved_iterations(monitor) == 0)
    mp_mesh_partition(mesh);
  if (mesh->types & MP_POLYGON_TYPES & ~MP_TYPE_BIT(MP_TRIANGLE))
    result.triangulated_cells = triangulate(mesh);
  mp_gid target = MP_MAX(options->cells, 0);
  if (!isnan(options->keep)) {
    const double triangles = (double)mp_mesh_count_cells(mesh, MP_TYPE_BIT(MP_TRIANGLE));
    target = MP_MAX(target, (mp_gid)fmax(1, round(options->keep * triangles)));
  }
  if (!mp_agree())
    return result;

  mp_ring_mesh ring_mesh = collapse(mesh, options, target, monitor, &result);
  explain_stop(mesh, options, target, &ring_mesh, &result);

  const mp_outline_fate fate =
      options->boundary == MP_BOUNDARY_SLIDE ? MP_OUTLINE_CHANGES : MP_OUTLINE_STAYS;
  const mp_reshape reshape = mp_reshape_begin(mesh, fate);
  mp_mesh_convert_amounts(mesh, true);
  mp_ring_mesh_finish(&ring_mesh, mesh);
  mp_mesh_convert_amounts(mesh, false);
  mp_reshape_end(mesh, reshape, "decimate");
  return result;
}
