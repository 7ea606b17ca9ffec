#include "pipeline/smooth/optimize.h"

#include "kernels/array/primitives.h"
#include "kernels/base/progress.h"
#include "kernels/smooth/optimize_kernels.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"

#include "pipeline/mesh/file_order.h"
#include "pipeline/parallel/ghost_groups.h"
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
  do
    mp_index_map_bcast(&overlap->verts, colours, sizeof *colours);
  while (mp_comm_reduce(MP_OP_SUM,
                        MP_LAUNCH(mp_colour_verts, owned, m->corners, overlap->ids, colours)));
  MP_SCRATCH uint64_t *sorted = MP_NEW(uint64_t, owned);
  m->colours = (int)mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_key_colours, owned, colours, sorted));
  m->verts_by_colour = mp_group_rows(&sorted, owned, m->colours + 1, &m->colour_starts);
  mp_index_map_bcast(&overlap->verts, colours, sizeof *colours);
  m->ghosts_by_colour =
      mp_ghost_groups_create(&overlap->verts, colours, m->colours, sizeof(mp_vec));
}

static int32_t *find_constraints(const mp_optimize_options *options, mp_mesh *mesh,
                                 const mp_guard *guard, const mp_stars *stars, free_vertices *m,
                                 mp_optimize_result *result) {
  const mp_lid cells = guard->quality_context.cells.layout.rows, owned = stars->layout.rows;
  MP_SCRATCH uint8_t *states = options->keep_layers ? MP_NEW(uint8_t, cells) : NULL;
  MP_LAUNCH(mp_find_layers, states ? cells : 0, guard->quality_context, guard->start, states);
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, options->regions);
  mp_boundary boundary = mp_boundary_find(mesh, guard->start, regions, mp_cosine_beyond(NAN), 0);
  const mp_boundary_faces boundary_faces = {
      boundary.shared.cells, boundary.stars, boundary.features,
      options->boundary == MP_BOUNDARY_SLIDE,
      mesh->schema.point_type == MP_FLOAT32 ? 0x1p-23 : 0x1p-52};
  m->constraints = MP_NEW(mp_constraint, owned);
  int32_t *use_counts = MP_NEW(int32_t, owned);
  const uint64_t in_layers =
      MP_LAUNCH(mp_find_constraints, owned, .context = guard->quality_context, .stars = *stars,
                .boundary_faces = boundary_faces, .points = guard->start, .weights = m->weights,
                .states = states, .constraints = m->constraints, .use_counts = use_counts);
  result->layer_points = mp_comm_sum((int64_t)in_layers);
  mp_boundary_free(&boundary);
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

static int32_t *flag_poorest(const mp_guard *guard, double least, const double *points) {
  int32_t *flags = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mp_mesh_overlap(guard->mesh)->verts));
  MP_LAUNCH(mp_flag_poor_corners, guard->quality_context.cells.layout.rows, guard->quality_context,
            points, fmax(least, 0) + 0.1, flags);
  return flags;
}

// The first half of the sweeps uses low powers p, to untangle and even out the mesh. The second
// half raises each vertex's worst corner, and the last quarter polishes only the poorest cells.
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
    MP_SCRATCH int32_t *is_polished =
        4 * done >= 3 * sweeps ? flag_poorest(guard, mp_guard_min_quality(guard, points), points)
                               : NULL;
    if (!mp_agree())
      break;
    for (int colour = 0; colour < m->colours; colour++) {
      const int64_t *range = m->colour_starts + colour;
      MP_LAUNCH(mp_improve_verts, range[1] - range[0], .corners = m->corners,
                .constraints = m->constraints, .weights = m->weights,
                .flat_axis = guard->quality_context.flat_axis,
                .doublings = doublings + (is_polished != NULL), .keeps_worst = sixth >= 3,
                .is_float32 = mesh->schema.point_type == MP_FLOAT32, .is_polished = is_polished,
                .verts = m->verts_by_colour + range[0], .points = points);
      mp_ghost_groups_bcast(&m->ghosts_by_colour, colour, points);
    }
    if (mp_monitor_traces(monitor))
      monitor->trace(monitor->context, "least scaled Jacobian", done + 1,
                     mp_guard_min_quality(guard, points));
  }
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
  free_vertices m = find_free_vertices(options, mesh, &guard, &result);
  const mp_index_map *verts = &mp_mesh_overlap(mesh)->verts;
  MP_SCRATCH double *points = mp_duplicate(guard.start, mp_index_map_count(verts), sizeof(mp_vec));
  sweep(options->sweeps, monitor, &m, &guard, points);
  release_free_vertices(&m);
  result.held_back = mp_guard_settle(&guard, NULL, NAN, points);
  result.least_before = guard.floor;
  result.least = mp_guard_min_quality(&guard, points);
  result.largest_move = mp_mesh_adopt_points(mesh, points);
  mp_guard_free(&guard);
  return result;
}
