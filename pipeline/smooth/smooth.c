#include "pipeline/smooth/smooth.h"

#include "kernels/backend/memory.h"
#include "kernels/base/progress.h"
#include "kernels/geometry/pins_kernels.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/geometry/pins.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/points.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/smooth/filter.h"
#include "pipeline/smooth/keep_volume.h"
#include "pipeline/smooth/layers.h"
#include "pipeline/smooth/orbit_constraints.h"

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
  MP_CHECK_RANGE_OR_OFF(options, corner_angle, 0, 180);
  MP_CHECK_RANGE_OR_OFF(options, max_move, 0, 1e150);
  MP_CHECK_RANGE_OR_OFF(options, min_quality, 0, 1);
  if (options->method == MP_SINC && options->iterations > MAX_SINC_PASSES)
    mp_refuse("iterations", "must be at most %d for sinc", MAX_SINC_PASSES);
  if (options->boundary == MP_BOUNDARY_FREE && (options->regions || !isnan(options->feature_angle)))
    mp_refuse(options->regions ? "regions" : "feature_angle",
              "this makes boundaries, which boundary = \"free\" lets go; remove one of them");
  if (options->boundary != MP_BOUNDARY_SLIDE && !isnan(options->corner_angle))
    mp_refuse("corner_angle",
              "corners hold only the vertices that slide; set boundary = \"slide\"");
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
                             .corner_angle = NAN,
                             .guard = fills_space,
                             .keep_layers = fills_space,
                             .min_quality = NAN};
}

// `guard` may be NULL.
static mp_smooth_result move_points(const mp_filter *filter, const mp_guard *guard, mp_mesh *mesh) {
  const mp_filtered filtered = mp_filter_run(filter);
  MP_SCRATCH double *points = filtered.points;
  mp_smooth_result result = {filtered.iterations, mp_comm_sum(filter->graph->still_verts),
                             .held_back = -1, .halo = filtered.halo};
  if (filter->options->keep_volume)
    result.held_back = mp_settle_keeping_volume(filter, guard, mesh, points);
  else if (guard)
    result.held_back = mp_guard_settle(guard, filter->projector, filter->options->max_move, points);
  result.largest_move = mp_mesh_adopt_points(mesh, points);
  return result;
}

static bool needs_boundary(const mp_smooth_options *options, const mp_mesh *mesh) {
  return options->boundary == MP_BOUNDARY_SLIDE || options->keep_volume || options->regions ||
         !isnan(options->feature_angle) ||
         (options->boundary == MP_BOUNDARY_FIXED &&
          mp_mesh_memberships(mesh, MP_ON_CELLS).width > 0);
}

static mp_boundary find_boundary(const mp_filter *filter) {
  const mp_smooth_options *options = filter->options;
  const mp_mesh *mesh = filter->mesh;
  const double angle = options->feature_angle;
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, options->regions);
  const mp_boundary boundary = mp_boundary_find(
      mesh, filter->start, regions,
      mesh->types & MP_SOLID_TYPES ? mp_corner_cosine(angle) : mp_cosine_beyond(angle),
      mp_corner_cosine(isnan(options->corner_angle) ? angle : options->corner_angle));
  mp_mesh_hold_node_set_ends(mesh, &boundary.features);
  return boundary;
}

// What holds vertices beyond the plain boundary. Any may be absent.
typedef struct {
  int32_t *pins, *is_in_a_layer;
  mp_orbits orbits;
} restraints;

static void pin(const int32_t *pins, mp_graph *graph, const mp_feature_edges *features) {
  if (!pins)
    return;
  graph->still_verts += (mp_lid)MP_LAUNCH(mp_pin_in_graph, graph->verts, pins, *graph);
  if (features->classes)
    MP_LAUNCH(mp_make_corners, graph->verts, pins, features->classes);
}

// An orbit follows its least free vertices. Returns which members those are.
static int32_t *tie_orbits(const mp_filter *filter, const mp_orbits *orbits, mp_graph *graph,
                           const mp_feature_edges *features) {
  MP_SCRATCH mp_constraint *constraints = MP_NEW(mp_constraint, graph->verts);
  MP_LAUNCH(mp_read_constraints, graph->verts, .graph = *graph, .features = *features,
            .points = filter->start, .weights = filter->weights, .constraints = constraints);
  MP_SCRATCH int32_t *pins = MP_NEW_ZEROED(int32_t, graph->verts);
  int32_t *is_heard = mp_orbits_share_constraints(filter->mesh, orbits, constraints, pins);
  pin(pins, graph, features);
  return is_heard;
}

// Smooths over a graph of its own, as the overlap's cached one knows no pins, lines or orbits.
static mp_smooth_result move_restrained_points(mp_filter filter, const restraints *held,
                                               mp_guard guard, mp_mesh *mesh) {
  const mp_smooth_options *options = filter.options;
  const bool slides = options->boundary == MP_BOUNDARY_SLIDE,
             has_boundary = needs_boundary(options, mesh);
  mp_boundary boundary = has_boundary ? find_boundary(&filter) : (mp_boundary){0};
  mp_graph graph = mp_overlap_create_graph(
      mp_mesh_overlap(mesh), options->boundary == MP_BOUNDARY_FIXED,
      has_boundary && options->boundary != MP_BOUNDARY_FREE ? &boundary.features : NULL);
  mp_boundary_projector projector =
      slides ? mp_boundary_projector_create(mesh, &boundary, filter.start)
             : (mp_boundary_projector){0};
  if (!isnan(options->corner_angle) && !boundary.is_of_volume)
    mp_boundary_projector_release_junctions(&projector);
  pin(held->pins, &graph, &boundary.features);
  pin(held->is_in_a_layer, &graph, &boundary.features);
  MP_SCRATCH int32_t *is_heard =
      held->orbits.exist ? tie_orbits(&filter, &held->orbits, &graph, &boundary.features) : NULL;
  const mp_ties ties = {&held->orbits, &mesh->schema.periodicity, is_heard};
  filter.graph = &graph;
  filter.boundary = has_boundary ? &boundary : NULL;
  filter.projector = slides ? &projector : NULL;
  filter.ties = guard.ties = held->orbits.exist ? &ties : NULL;
  const mp_smooth_result result = move_points(&filter, guard.mesh ? &guard : NULL, mesh);
  mp_boundary_projector_free(&projector);
  mp_graph_free(&graph);
  mp_boundary_free(&boundary);
  return result;
}

static mp_smooth_result set_up_and_move(mp_filter filter, mp_outline_fate fate, mp_mesh *mesh) {
  const mp_smooth_options *options = filter.options;
  restraints held = {.pins = mp_mesh_find_pins(mesh, options->fixed, fate != MP_OUTLINE_STAYS)};
  if (fate != MP_OUTLINE_STAYS || !mp_mesh_fills_space(mesh))
    held.orbits = mp_mesh_find_orbits(mesh);
  const bool settles = options->guard || options->avoid_intersections || options->keep_layers ||
                       !isnan(options->max_move) || held.orbits.exist ||
                       needs_boundary(options, mesh);
  mp_guard guard =
      settles ? mp_guard_create(mesh, options->guard || options->keep_layers) : (mp_guard){0};
  held.is_in_a_layer = options->keep_layers ? mp_find_layer_verts(&guard, NULL) : NULL;
  guard.checks_cells = options->guard;
  if (!isnan(options->min_quality))
    guard.floor = options->min_quality;
  else if (options->guard && !mp_mesh_fills_space(mesh))
    guard.floor = -INFINITY; // Smoothing a staircase must leave some faces thin.
  mp_crossing_guard crossings = options->avoid_intersections
                                    ? mp_crossing_guard_create(mesh, guard.start)
                                    : (mp_crossing_guard){0};
  guard.crossings = options->avoid_intersections ? &crossings : NULL;
  filter.start = guard.start;

  const bool is_restrained =
      held.pins || held.is_in_a_layer || held.orbits.exist || needs_boundary(options, mesh);
  if (!is_restrained)
    filter.graph = mp_overlap_graph(mp_mesh_overlap(mesh), options->boundary == MP_BOUNDARY_FIXED);
  const mp_smooth_result result = is_restrained
                                      ? move_restrained_points(filter, &held, guard, mesh)
                                      : move_points(&filter, settles ? &guard : NULL, mesh);
  mp_crossing_guard_free(&crossings);
  mp_guard_free(&guard);
  mp_orbits_free(&held.orbits);
  mp_free(held.pins);
  mp_free(held.is_in_a_layer);
  return result;
}

mp_smooth_result mp_mesh_smooth(mp_mesh *mesh, const mp_smooth_options *options,
                                const mp_monitor *monitor) {
  mp_mesh_require_linear(mesh, "smooth");
  MP_CHECK_RANGE(options, method, MP_LAPLACE, MP_SINC);
  mp_smooth_check(options);
  if (!isnan(options->min_quality) && !options->guard)
    mp_refuse("min_quality", "this is the guard's floor, and the guard is off; remove one of them");
  if (options->keep_volume && options->boundary != MP_BOUNDARY_FIXED &&
      !(mesh->types & MP_SOLID_TYPES) && mp_mesh_flat_axis(mesh) >= 0)
    mp_refuse("keep_volume", "a planar mesh has no volume; boundary = \"fixed\" keeps its areas");
  mp_progress_part("set-up", NULL);
  const mp_overlap *overlap = mp_overlap_of(mesh);
  MP_SCRATCH double *own_weights = mp_mesh_weights(mesh, options->weight);
  if (!mp_agree())
    return (mp_smooth_result){0};

  const mp_outline_fate fate =
      options->boundary == MP_BOUNDARY_FIXED ? MP_OUTLINE_STAYS : MP_OUTLINE_MOVES_TIED;
  const mp_reshape reshape = mp_reshape_begin(mesh, fate);
  MP_SCRATCH double *weights = mp_overlap_fetched(overlap, own_weights, sizeof *weights);
  const mp_smooth_result result =
      set_up_and_move((mp_filter){options, monitor, mesh, .weights = weights}, fate, mesh);
  if (!isfinite(result.largest_move))
    mp_refuse(NULL,
              "the coordinates overflow; scale the mesh down, or give taubin a mu nearer -lambda");
  mp_reshape_end(mesh, reshape, "smooth");
  return result;
}
