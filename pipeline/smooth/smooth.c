#include "pipeline/smooth/smooth.h"

#include "kernels/backend/memory.h"
#include "kernels/base/progress.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/smooth/filter.h"

enum { MAX_SINC_PASSES = 10000 }; // Finding the filter takes up to 500 rounds over all of them.

void mp_smooth_check(const mp_smooth_options *options) {
  MP_CHECK_RANGE(options, boundary, MP_BOUNDARY_FIXED, MP_BOUNDARY_FREE);
  MP_CHECK_RANGE(options, precision, MP_DOUBLE, MP_SINGLE);
  MP_CHECK_RANGE(options, iterations, 0, 1e9);
  MP_CHECK_RANGE(options, lambda, 0, 1);
  MP_CHECK_RANGE(options, mu, -2, 0);
  MP_CHECK_RANGE(options, pass_band, MP_ABOVE_ZERO, 2);
  MP_CHECK_RANGE_OR_OFF(options, tolerance, 0, INFINITY);
  MP_CHECK_RANGE_OR_OFF(options, feature_angle, 0, 180);
  MP_CHECK_RANGE_OR_OFF(options, max_move, 0, 1e150);
  if (options->method == MP_SINC && options->iterations > MAX_SINC_PASSES)
    mp_refuse("iterations", "must be at most %d for sinc", MAX_SINC_PASSES);
  if (options->boundary == MP_BOUNDARY_FREE && (options->regions || !isnan(options->feature_angle)))
    mp_refuse(options->regions ? "regions" : "feature_angle",
              "this makes boundaries, which boundary = \"free\" lets go; remove one of them");
}

mp_smooth_options mp_smooth_defaults(const mp_mesh *mesh) {
  const bool fills_space = mp_mesh_fills_space(mesh);
  return (mp_smooth_options){.method = fills_space ? MP_LAPLACE : MP_SINC,
                             .iterations = 20,
                             .lambda = 0.5,
                             .mu = -0.53,
                             .pass_band = 0.1,
                             .tolerance = NAN,
                             .feature_angle = NAN,
                             .max_move = NAN,
                             .guard = fills_space};
}

static mp_smooth_result move_points(const mp_filter *filter, const mp_guard *guard, mp_mesh *mesh) {
  const mp_filtered filtered = mp_filter_run(filter);
  MP_SCRATCH double *points = filtered.points;
  mp_smooth_result result = {filtered.iterations, mp_comm_sum(filter->graph->still_verts),
                             .held_back = -1, .halo = filtered.halo};
  if (guard)
    result.held_back = mp_guard_settle(guard, filter->projector, filter->options->max_move, points);
  result.largest_move = mp_mesh_adopt_points(mesh, points);
  return result;
}

// For sliding, regions and feature angles, which the overlap's cached graph does not cover.
static mp_smooth_result move_points_within_boundary(mp_filter filter, const mp_guard *guard,
                                                    mp_mesh *mesh) {
  const mp_smooth_options *options = filter.options;
  const bool slides = options->boundary == MP_BOUNDARY_SLIDE;
  const double corner_cosine = mp_corner_cosine(options->feature_angle);
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, options->regions);
  mp_boundary boundary = mp_boundary_find(
      mesh, filter.start, regions,
      mesh->types & MP_SOLID_TYPES ? corner_cosine : mp_cosine_beyond(options->feature_angle),
      corner_cosine);
  mp_graph graph = mp_overlap_create_graph(mp_mesh_overlap(mesh), !slides, &boundary.features);
  mp_boundary_projector projector =
      slides ? mp_boundary_projector_create(mesh, &boundary, filter.start)
             : (mp_boundary_projector){0};
  filter.graph = &graph;
  filter.projector = slides ? &projector : NULL;
  const mp_smooth_result result = move_points(&filter, guard, mesh);
  mp_boundary_projector_free(&projector);
  mp_graph_free(&graph);
  mp_boundary_free(&boundary);
  return result;
}

mp_smooth_result mp_mesh_smooth(mp_mesh *mesh, const mp_smooth_options *options,
                                const mp_monitor *monitor) {
  mp_mesh_require_linear(mesh, "smooth");
  MP_CHECK_RANGE(options, method, MP_LAPLACE, MP_SINC);
  mp_smooth_check(options);
  mp_progress_part("set-up", NULL);
  mp_overlap *overlap = mp_overlap_of(mesh);
  MP_SCRATCH double *own_weights = mp_mesh_weights(mesh, options->weight);
  if (!mp_agree())
    return (mp_smooth_result){0};

  const bool needs_boundary =
      options->boundary == MP_BOUNDARY_SLIDE || options->regions || !isnan(options->feature_angle);
  const bool settles = options->guard || needs_boundary || !isnan(options->max_move);
  mp_guard guard = settles ? mp_guard_create(mesh, options->guard) : (mp_guard){0};
  MP_SCRATCH double *weights = mp_overlap_fetched(overlap, own_weights, sizeof *weights);
  mp_filter filter = {options, monitor, mesh, .start = guard.start, .weights = weights};
  if (!needs_boundary)
    filter.graph = mp_overlap_graph(overlap, options->boundary == MP_BOUNDARY_FIXED);
  const mp_smooth_result result = needs_boundary
                                      ? move_points_within_boundary(filter, &guard, mesh)
                                      : move_points(&filter, settles ? &guard : NULL, mesh);
  mp_guard_free(&guard);
  if (!isfinite(result.largest_move))
    mp_refuse(NULL,
              "the coordinates overflow; scale the mesh down, or give taubin a mu nearer -lambda");
  return result;
}
