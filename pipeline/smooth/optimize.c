#include "pipeline/smooth/optimize.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "kernels/smooth/constraints_kernels.h"
#include "kernels/smooth/optimize_kernels.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/geometry/pins.h"
#include "pipeline/geometry/reshape.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ghost_groups.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/smooth/layers.h"
#include "pipeline/smooth/orbit_constraints.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  mp_corner_uses corners;
  mp_constraint *constraints;
  double *weights;
  int colours;
  mp_lid *verts_by_colour;
  MP_HOST int64_t *colour_starts;
  mp_ghost_groups ghosts_by_colour;
} free_vertices;

// Jones-Plassmann colouring: vertices of one colour share no corner, so can move at once.
static void sort_by_colour(free_vertices *m, const mp_overlap *overlap, int32_t *colours) {
  const mp_lid owned = overlap->verts.own.count;
  mp_ghost_groups ghosts = mp_ghost_groups_create(&overlap->verts, NULL, 1, sizeof *colours);
  for (bool some_wait = true; mp_agree();) {
    mp_ghost_groups_bcast(&ghosts, 0, colours);
    if (!some_wait)
      break;
    some_wait = mp_comm_reduce(
        MP_OP_SUM, MP_LAUNCH(mp_colour_verts, owned, m->corners, overlap->ids, colours));
  }
  mp_ghost_groups_free(&ghosts);
  MP_SCRATCH uint64_t *sorted = MP_NEW(uint64_t, owned);
  m->colours = (int)mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_key_colours, owned, colours, sorted));
  m->verts_by_colour = mp_group_rows(&sorted, owned, m->colours + 1, &m->colour_starts);
  m->ghosts_by_colour =
      mp_ghost_groups_create(&overlap->verts, colours, m->colours, sizeof(mp_vec));
}

static int32_t *find_constraints(const mp_optimize_options *options, mp_mesh *mesh,
                                 const mp_guard *guard, const mp_stars *stars, free_vertices *m,
                                 mp_optimize_result *result) {
  const mp_lid owned = stars->layout.rows;
  MP_SCRATCH int32_t *is_in_a_layer =
      options->keep_layers ? mp_find_layer_verts(guard, stars) : NULL;
  MP_SCRATCH int32_t *pins =
      mp_mesh_find_pins(mesh, options->fixed, options->boundary == MP_BOUNDARY_SLIDE);
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, options->regions);
  mp_boundary boundary = mp_boundary_find(mesh, guard->start, regions, mp_cosine_beyond(NAN), 0);
  mp_mesh_hold_node_set_ends(mesh, &boundary.features);
  const mp_boundary_faces boundary_faces = {
      boundary.shared.cells, boundary.stars, boundary.features,
      options->boundary == MP_BOUNDARY_SLIDE,
      mesh->schema.point_type == MP_FLOAT32 ? 0x1p-23 : 0x1p-52};
  m->constraints = MP_NEW(mp_constraint, owned);
  const uint64_t in_layers = MP_LAUNCH(
      mp_find_constraints, owned, .boundary_faces = boundary_faces,
      .flat_axis = guard->quality_context.flat_axis, .points = guard->start, .weights = m->weights,
      .pins = pins, .is_in_a_layer = is_in_a_layer, .constraints = m->constraints);
  result->layer_points = mp_comm_sum((int64_t)in_layers);
  mp_boundary_free(&boundary);
  if (guard->ties->orbits->exist) {
    MP_SCRATCH int32_t *tied_down = MP_NEW_ZEROED(int32_t, owned);
    mp_free(mp_orbits_share_constraints(mesh, guard->ties->orbits, m->constraints, tied_down));
  }
  int32_t *use_counts = MP_NEW(int32_t, owned);
  MP_LAUNCH(mp_count_uses, owned, guard->quality_context, *stars, m->constraints, use_counts);
  return use_counts;
}

static free_vertices find_free_vertices(const mp_optimize_options *options, mp_mesh *mesh,
                                        const mp_guard *guard, mp_optimize_result *result) {
  const mp_overlap *overlap = mp_mesh_overlap(mesh);
  const mp_lid owned = overlap->verts.own.count;
  MP_SCRATCH double *own_weights = mp_mesh_weights(mesh, options->weight);
  free_vertices m = {.weights = mp_overlap_fetched(overlap, own_weights, sizeof *own_weights)};
  mp_stars stars = mp_overlap_stars(mesh);
  MP_SCRATCH int32_t *use_counts = find_constraints(options, mesh, guard, &stars, &m, result);
  m.corners.layout = mp_ragged_from_lengths(use_counts, owned);
  m.corners.uses = MP_NEW(mp_corner_use, m.corners.layout.items);
  MP_SCRATCH int32_t *colours = MP_NEW(int32_t, mp_index_map_count(&overlap->verts));
  MP_LAUNCH(mp_fill_uses, owned, guard->quality_context, stars, m.corners, colours);
  mp_stars_free(&stars);
  sort_by_colour(&m, overlap, colours);
  result->fixed_points = mp_comm_sum(owned - m.colour_starts[m.colours]);
  return m;
}

static void release_free_vertices(free_vertices *m) {
  mp_ragged_free(&m->corners.layout);
  mp_free(m->corners.uses);
  mp_free(m->constraints);
  mp_free(m->weights);
  mp_free(m->verts_by_colour);
  free(m->colour_starts);
  mp_ghost_groups_free(&m->ghosts_by_colour);
}

// The last bin that fits a budget of cells. The first need not fit, unless it is good already.
static int choose_last_bin(const mp_mesh *mesh, const uint16_t *bins, double least) {
  enum { FEW_CELLS = 2000, CELLS_FOR_EACH_POLISHED = 1000 };
  const double good = 0.5;
  enum { SLOTS = MP_POOR_HISTOGRAMS * MP_POOR_BINS };
  MP_SCRATCH int32_t *own = MP_NEW_ZEROED(int32_t, SLOTS);
  MP_LAUNCH(mp_count_poor_cells, mesh->own_cells.count, bins, own);
  MP_HOST_SCRATCH int32_t *slots = MP_HOST_NEW(int32_t, SLOTS);
  mp_download(slots, own, SLOTS * sizeof *own);
  uint64_t counts[MP_POOR_BINS] = {0};
  for (int at = 0; at < SLOTS; at++)
    counts[at % MP_POOR_BINS] += (uint64_t)slots[at];
  mp_comm_reduce_each(MP_OP_SUM, counts, MP_POOR_BINS);
  const uint64_t budget =
      (uint64_t)MP_MAX(mesh->own_cells.total / CELLS_FOR_EACH_POLISHED, FEW_CELLS);
  if (counts[0] > budget && least >= good)
    return -1;
  int last = 0;
  for (uint64_t sum = counts[0]; last + 1 < MP_POOR_BINS && (sum += counts[last + 1]) <= budget;)
    last++;
  return last;
}

// Free vertices, by colour.
typedef struct {
  mp_lid *verts;
  MP_HOST int64_t *colour_starts;
} vertex_list;

// The vertices of the cells within 0.1 of the worst. In a good mesh those are most, and polishing
// costs ten times a plain step, so only the poorest of them are taken.
static vertex_list list_poorest(const free_vertices *m, const mp_guard *guard,
                                const double *points) {
  const mp_cells *cells = &guard->quality_context.cells;
  MP_SCRATCH uint16_t *bins = MP_NEW(uint16_t, cells->layout.rows);
  const double least = mp_guard_min_quality(guard, points);
  MP_LAUNCH(mp_bin_poor_cells, cells->layout.rows, .context = guard->quality_context,
            .points = points, .low = fmax(least, 0), .band = 0.1, .bins = bins);
  const int last_bin = choose_last_bin(guard->mesh, bins, least);
  MP_SCRATCH int32_t *flags =
      MP_NEW_ZEROED(int32_t, mp_index_map_count(&mp_mesh_overlap(guard->mesh)->verts));
  MP_LAUNCH(mp_flag_poor_corners, cells->layout.rows, *cells, bins, last_bin, flags);

  const mp_lid count = (mp_lid)m->colour_starts[m->colours];
  MP_SCRATCH int32_t *is_chosen = mp_gather(flags, sizeof *flags, m->verts_by_colour, count);
  mp_row_map chosen = mp_row_map_create(is_chosen, NULL, count);
  MP_SCRATCH mp_gid *places =
      mp_ids_of_rows((mp_row_ids){0, count, NULL}, chosen.new_to_old, chosen.new_rows);
  const vertex_list list = {
      mp_gather(m->verts_by_colour, sizeof(mp_lid), chosen.new_to_old, chosen.new_rows),
      mp_count_below(places, chosen.new_rows, m->colour_starts, m->colours + 1)};
  mp_row_map_free(&chosen);
  return list;
}

// Each vertex of an orbit has stepped for the cells on its own side, and all now take the mean.
static void tie_orbits(const free_vertices *m, const mp_guard *guard, double *points) {
  mp_ties_apply(guard->ties, guard->start, points, NULL);
  for (int colour = 0, colours = mp_agree() ? m->colours : 0; colour < colours; colour++)
    mp_ghost_groups_bcast(&m->ghosts_by_colour, colour, points);
}

// The first half of the sweeps uses low powers p, to untangle and even out the mesh. The second
// half raises each vertex's worst corner, and the last quarter polishes only the poorest cells.
// A mean of steps may harm a cell, so periodic vertices are not polished.
static void sweep(int64_t sweeps, const mp_monitor *monitor, const free_vertices *m,
                  const mp_guard *guard, double *points) {
  const mp_mesh *mesh = guard->mesh;
  const mp_restart_state state = {1, 3, .variables = {&points}};
  const int64_t first = mp_monitor_restore(monitor, mesh, &state);
  mp_progress_count("iterations", first, sweeps);
  for (int64_t done = first; done < sweeps; done++) {
    if (done > first && !mp_monitor_poll(monitor, mesh, &state, done, sweeps))
      break;
    const int sixth = (int)(6 * done / sweeps), doublings = sixth < 3 ? sixth : 4;
    const bool polishes = 4 * done >= 3 * sweeps;
    const mp_orbits *orbits = guard->ties->orbits;
    if (polishes)
      MP_LAUNCH(mp_pin_members, orbits->members.rows, orbits->member_to_row, NULL, m->constraints);
    const vertex_list list = polishes ? list_poorest(m, guard, points)
                                      : (vertex_list){m->verts_by_colour, m->colour_starts};
    for (int colour = 0, colours = mp_agree() ? m->colours : 0; colour < colours; colour++) {
      const int64_t *range = list.colour_starts + colour;
      MP_LAUNCH(mp_improve_verts, range[1] - range[0], .corners = m->corners,
                .constraints = m->constraints, .weights = m->weights,
                .flat_axis = guard->quality_context.flat_axis, .doublings = doublings + polishes,
                .keeps_worst = sixth >= 3, .polishes = polishes,
                .is_float32 = mesh->schema.point_type == MP_FLOAT32, .verts = list.verts + range[0],
                .points = points);
      mp_ghost_groups_bcast(&m->ghosts_by_colour, colour, points);
    }
    // Tying sends as much as a sweep does, so it follows only every second sweep, and the last one
    // before the polishing.
    if (orbits->exist && !polishes && (done % 2 == 1 || 4 * (done + 1) >= 3 * sweeps))
      tie_orbits(m, guard, points);
    if (polishes) {
      mp_free(list.verts);
      free(list.colour_starts);
    }
    if (mp_monitor_traces(monitor))
      monitor->trace(monitor->context, "least scaled Jacobian", done + 1,
                     mp_guard_min_quality(guard, points));
  }
}

static void warn_of_inverted(const mp_guard *guard, const double *points, double least) {
  const mp_quality_context *context = &guard->quality_context;
  const mp_lid cells = guard->mesh->own_cells.count;
  const int64_t inverted =
      least > 0 ? 0 : mp_comm_sum((int64_t)MP_LAUNCH(mp_count_inverted, cells, *context, points));
  if (inverted > 0)
    mp_warn("optimize leaves %" PRId64
            " cells inverted or flat; give it more sweeps, or free their vertices",
            inverted);
  const int64_t mirrored =
      context->is_volume ? mp_count_flags(context->is_mirrored, context->is_mirrored ? cells : 0)
                         : 0;
  if (mirrored > 0)
    mp_warn("optimize leaves %" PRId64 " cells listed mirrored, which a solver takes for inverted; "
            "a stage with op = \"orient\" turns them",
            mirrored);
}

mp_optimize_result mp_mesh_optimize(mp_mesh *mesh, const mp_optimize_options *options,
                                    const mp_monitor *monitor) {
  mp_optimize_result result = {0};
  MP_CHECK_RANGE(options, sweeps, 0, 1e6);
  MP_CHECK_RANGE(options, boundary, MP_BOUNDARY_FIXED, MP_BOUNDARY_SLIDE);
  mp_mesh_require_linear(mesh, "optimize");
  if (!mp_mesh_fills_space(mesh))
    mp_refuse(NULL, "optimize takes volumes and planar meshes; for a curved "
                    "surface, use smooth and then project");
  if (!mp_agree())
    return result;
  mp_progress_part("set-up", NULL);
  mp_mesh_close_vert_gaps(mesh); // The colouring hashes ids.
  mp_guard guard = mp_guard_create(mesh, true);
  const bool slides = options->boundary == MP_BOUNDARY_SLIDE;
  const mp_outline_fate fate = slides ? MP_OUTLINE_MOVES_TIED : MP_OUTLINE_STAYS;
  const mp_reshape reshape = mp_reshape_begin(mesh, fate);
  mp_orbits orbits = slides ? mp_mesh_find_orbits(mesh) : (mp_orbits){0};
  const mp_ties ties = {&orbits, .periodicity = &mesh->schema.periodicity};
  guard.ties = &ties;
  free_vertices m = find_free_vertices(options, mesh, &guard, &result);
  const mp_index_map *verts = &mp_mesh_overlap(mesh)->verts;
  MP_SCRATCH double *points = mp_duplicate(guard.start, mp_index_map_count(verts), sizeof(mp_vec));
  sweep(options->sweeps, monitor, &m, &guard, points);
  release_free_vertices(&m);
  result.held_back = mp_guard_settle(&guard, NULL, NAN, points);
  result.least_before = guard.floor;
  result.least = mp_guard_min_quality(&guard, points);
  result.largest_move = mp_mesh_adopt_points(mesh, points);
  warn_of_inverted(&guard, points, result.least);
  mp_guard_free(&guard);
  mp_orbits_free(&orbits);
  mp_reshape_end(mesh, reshape, "optimize");
  return result;
}
