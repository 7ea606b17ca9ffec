#include "pipeline/remesh/adapt.h"

#include "kernels/backend/memory.h"
#include "kernels/base/progress.h"
#include "pipeline/geometry/images.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/remesh/export.h"
#include "pipeline/remesh/import.h"
#include "pipeline/remesh/metric.h"
#include "pipeline/remesh/periodic_changes.h"
#include "pipeline/remesh/schedule.h"
#include "pipeline/remesh/wall_crossings.h"

#include <inttypes.h>

void mp_adapt_check(const mp_adapt_options *options) {
  if (options->size.real <= 0)
    mp_refuse("size", "size must be above 0");
  MP_CHECK_RANGE_OR_OFF(options, min_size, MP_ABOVE_ZERO, INFINITY);
  MP_CHECK_RANGE_OR_OFF(options, max_size, MP_ABOVE_ZERO, INFINITY);
  MP_CHECK_RANGE_OR_OFF(options, gradation, 1, INFINITY);
  MP_CHECK_RANGE_OR_OFF(options, max_distance, 0, INFINITY);
  MP_CHECK_RANGE(options, feature_angle, 0, 180);
  MP_CHECK_RANGE(options, boundary, MP_BOUNDARY_FIXED, MP_BOUNDARY_SLIDE);
  const bool has_size = !isnan(options->size.real) || options->size.text;
  if (has_size + (options->metric != NULL) + (options->error != NULL) > 1)
    mp_refuse(options->error ? "error" : "metric",
              "adapt follows only one of size, metric and error");
  if (options->error && options->cells <= 0)
    mp_refuse("error", "error needs cells, which says about how many to make");
  if (options->min_size > options->max_size)
    mp_refuse("min_size", "min_size must not be above max_size");
}

static void require_simplices(const mp_mesh *mesh) {
  mp_mesh_require_linear(mesh, "adapt");
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  if (!(mesh->types & MP_TYPE_BIT(is_volume ? MP_TET : MP_TRIANGLE)))
    mp_refuse(NULL, is_volume
                        ? "adapt changes tets, and the mesh has only other solids"
                        : "adapt changes tets or triangles, and the mesh has none; a stage with "
                          "op = \"decimate\" and keep = 1 cuts polygons into triangles");
}

// How far a wall may move. It is never less than the rounding of the points.
static double allowed_distance(const mp_mesh *mesh, const mp_adapt_options *options) {
  const mp_box box = mp_mesh_box(mesh);
  const double diagonal = mp_box_diagonal(box);
  const double rounding = mesh->schema.point_type == MP_FLOAT32 ? 0x1p-22 : 0x1p-46;
  return fmax(
      fmin(isnan(options->max_distance) ? diagonal / 1000 : options->max_distance, diagonal),
      rounding * fmax(mp_vec_norm(box.low), mp_vec_norm(box.high)));
}

static void warn_of_misses(const mp_adapt_options *options, const mp_adapt_result *result,
                           double max_distance, double least_frozen) {
  if (result->distance > 1.1 * (options->max_distance > 0 ? options->max_distance : max_distance))
    mp_warn("adapt moved a wall by %.3g, which is over max_distance; a lower feature_angle keeps "
            "more of its creases, unless the points' precision is the cause",
            result->distance);
  if (options->cells > 0 && fabs((double)result->shapes.cells / (double)options->cells - 1) > 0.1)
    mp_warn("adapt made %" PRId64 " cells, not %" PRId64
            ": the limits on sizes, max_distance, what "
            "must stay, or a metric that changes too fast allow no nearer count",
            result->shapes.cells, options->cells);
  if (result->shapes.least < 0.1)
    mp_warn(
        "adapt leaves cells with a quality as low as %.2g; %s", result->shapes.least,
        result->shapes.least == least_frozen
            ? "they are frozen: fixed, of weight 0, or in a layer, which a size would remesh"
            : "sizes that jump need gradation, and small features or sharp corners smaller sizes");
}

static void warn_of_lost_volume(const mp_mesh *mesh, double before) {
  const double share = mp_mesh_measure(mesh) / before - 1;
  if (fabs(share) > 0.01)
    mp_warn("adapt changed the mesh's %s by %+.1f%%; a lower max_distance keeps more of it",
            mesh->types & MP_SOLID_TYPES ? "volume" : "area", 100 * share);
}

mp_adapt_result mp_mesh_adapt(mp_mesh *mesh, const mp_adapt_options *options,
                              const mp_monitor *monitor) {
  mp_adapt_result result = {0};
  mp_adapt_check(options);
  require_simplices(mesh);
  mp_progress_part("set-up", NULL);
  mp_mesh_partition(mesh);
  if (!mp_agree())
    return result;
  const mp_import imported = mp_remesh_import(mesh, options);
  mp_remesh remesh = imported.remesh;
  // Flat walls and straight lines keep their shape, and so cannot come to cross.
  const bool avoids_crossings = options->avoid_intersections && remesh.has_curves;
  mp_wall_list frozen_walls =
      avoids_crossings ? mp_list_frozen_faces(mesh, imported.is_frozen) : (mp_wall_list){0};
  remesh.frozen_walls = avoids_crossings ? &frozen_walls : NULL;
  mp_schedule_options schedule = {options->cells,
                                  mp_adapt_mends(options),
                                  allowed_distance(mesh, options),
                                  mesh->schema.point_type == MP_FLOAT32,
                                  mp_mesh_fills_space(mesh),
                                  mesh->own_cells.total};
  mp_backdrop backdrop = mp_backdrop_create(mesh, &remesh, imported.origins,
                                            (remesh.has_curves ? 2 * schedule.max_distance : 0) +
                                                8 * mp_mesh_matching_tolerance(mesh));
  mp_free(imported.origins);
  mp_remesh_find_images(&remesh, mesh);
  mp_adapt_options rest = *options;
  const mp_gid simplices =
      mp_mesh_count_cells(mesh, MP_TYPE_BIT(remesh.complex.dimension == 3 ? MP_TET : MP_TRIANGLE));
  result.frozen_cells = simplices - mp_remesh_count_top_cells(&remesh);
  if (options->cells > 0)
    schedule.cells = rest.cells = MP_MAX(options->cells - result.frozen_cells, 1);
  mp_remesh_make_metric(&remesh, &backdrop, mesh, &rest);
  const mp_shapes frozen = mp_remesh_measure_frozen(&remesh, mesh, imported.is_frozen);
  mp_marks marks = mp_marks_create(mesh, &remesh);
  mp_free(mp_remesh_rescore(&remesh, true));
  const int walls = 1 << 1 | 1 << 2, volumes = 1 << 3; // A bit for each dimension.
  mp_backdrop_supply(&backdrop, &remesh,
                     backdrop.metric_width > 0 ? walls | volumes
                     : remesh.has_curves       ? walls
                                               : 0);
  mp_remesh_sort_cells(&remesh);

  result.cycles = mp_remesh_run(&remesh, &backdrop, &schedule, monitor, mesh);

  mp_wall_list_free(&frozen_walls);
  mp_progress_part("fields", NULL);
  result.unit_edges = mp_remesh_measure_unit_edges(&remesh);
  result.shapes = mp_shapes_join(mp_remesh_measure_shapes(&remesh), frozen);
  result.distance = mp_remesh_measure_distance(&remesh, &backdrop, mesh);
  warn_of_misses(options, &result, schedule.max_distance, frozen.least);
  const bool may_resize = remesh.has_curves && schedule.fills_space;
  const double measure = may_resize ? mp_mesh_measure(mesh) : 0;
  const mp_reshape reshape = mp_reshape_begin(
      mesh, options->boundary == MP_BOUNDARY_SLIDE ? MP_OUTLINE_CHANGES : MP_OUTLINE_STAYS);
  mp_remesh_export(&remesh, &backdrop, &marks, imported.is_frozen, mesh);
  mp_marks_free(&marks);
  mp_free(imported.is_frozen);
  if (may_resize)
    warn_of_lost_volume(mesh, measure);
  mp_reshape_end(mesh, reshape, "adapt");
  return result;
}
