#include "pipeline/stages/stage.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/smooth/optimize_kernels.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/points.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/stages/field_keys.h"

#include <stdlib.h>

enum { FIXED, SLIDE };
static const char *const boundary_names[] = {"fixed", "slide", NULL};

typedef struct {
  int64_t sweeps;
  int boundary;
  const char *regions, *weight;
  bool keep_layers;
} optimize_options;

static const mp_key keys[] = {
    {MP_KEY(optimize_options, sweeps, MP_KEY_INTEGER), .default_value = "30", .max = 1e6,
     .help = "how often each vertex takes a step"},
    {MP_KEY(optimize_options, boundary, MP_KEY_CHOICE), .choices = boundary_names,
     .default_value = "fixed",
     .help = "slide moves boundary vertices where that keeps the exact shape"},
    {MP_KEY(optimize_options, regions, MP_KEY_TEXT),
     .help = "a cell field; where its value changes is a boundary"},
    {MP_KEY(optimize_options, weight, MP_KEY_TEXT),
     .help = "a point field from 0 to 1 that scales each step; 0 pins a vertex"},
    {MP_KEY(optimize_options, keep_layers, MP_KEY_FLAG), .default_value = "true",
     .help = "leaves well-formed layers of stretched cells as they are"},
    {0},
};

typedef struct {
  mp_corner_uses corners;
  mp_constraint *constraints;
  double *weights;
  int colours;
  mp_lid *verts_by_colour;
  int64_t *colour_starts; // On the host.
} free_vertices;

static void sort_by_colour(free_vertices *m, const mp_partition *partition, int32_t *colours) {
  const mp_lid owned = partition->verts.own.count;
  do
    mp_index_map_bcast(&partition->verts, colours, sizeof *colours);
  while (mp_comm_reduce(MP_OP_SUM,
                        MP_LAUNCH(mp_colour_verts, owned, m->corners, partition->ids, colours)));
  MP_SCRATCH uint64_t *sorted = MP_NEW(uint64_t, owned);
  m->colours = (int)mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_key_colours, owned, colours, sorted));
  m->verts_by_colour = mp_group_rows(&sorted, owned, m->colours + 1, &m->colour_starts);
}

static int32_t *find_constraints(const mp_stage *stage, mp_mesh *mesh, const mp_guard *guard,
                                 const mp_stars *stars, free_vertices *m, json_t *metrics) {
  const optimize_options *options = stage->options;
  const mp_lid cells = guard->quality_context.cells.layout.rows, owned = stars->layout.rows;
  MP_SCRATCH uint8_t *states = options->keep_layers ? MP_NEW(uint8_t, cells) : NULL;
  MP_LAUNCH(mp_find_layers, states ? cells : 0, guard->quality_context, guard->start, states);
  MP_SCRATCH uint64_t *regions = mp_stage_regions(stage, mesh);
  mp_boundary boundary = mp_boundary_find(mesh, guard->start, regions, mp_cosine_beyond(NAN), 0);
  const mp_boundary_faces boundary_faces = {
      boundary.cells, boundary.stars, boundary.features, options->boundary == SLIDE,
      mesh->schema.point_type == MP_FLOAT32 ? 0x1p-23 : 0x1p-52};
  m->constraints = MP_NEW(mp_constraint, owned);
  int32_t *use_counts = MP_NEW(int32_t, owned);
  const uint64_t in_layers =
      MP_LAUNCH(mp_find_constraints, owned, guard->quality_context, *stars, boundary_faces,
                guard->start, m->weights, states, m->constraints, use_counts);
  mp_json_set_count(metrics, "layer_points", mp_comm_sum((int64_t)in_layers));
  mp_boundary_free(&boundary);
  return use_counts;
}

static free_vertices find_free_vertices(const mp_stage *stage, mp_mesh *mesh, const mp_guard *guard,
                                        json_t *metrics) {
  const mp_partition *partition = mesh->partition;
  const mp_lid owned = partition->verts.own.count;
  MP_SCRATCH double *own_weights = mp_stage_weights(stage, mesh);
  free_vertices m = {.weights = mp_partition_fetched(partition, own_weights, sizeof *own_weights)};
  mp_stars stars = mp_stars_create(&partition->cells, owned);
  MP_SCRATCH int32_t *use_counts = find_constraints(stage, mesh, guard, &stars, &m, metrics);
  m.corners.layout = mp_ragged_from_lengths(use_counts, owned);
  m.corners.uses = MP_NEW(mp_corner_use, m.corners.layout.items);
  MP_SCRATCH int32_t *colours = MP_NEW(int32_t, mp_index_map_count(&partition->verts));
  MP_LAUNCH(mp_fill_uses, owned, guard->quality_context, stars, m.corners, colours);
  mp_stars_free(&stars);
  sort_by_colour(&m, partition, colours);
  mp_json_set_count(metrics, "fixed_points", mp_comm_sum(owned - m.colour_starts[m.colours]));
  return m;
}

static void release_free_vertices(free_vertices *m) {
  mp_ragged_free(&m->corners.layout);
  mp_free(m->corners.uses);
  mp_free(m->constraints);
  mp_free(m->weights);
  mp_free(m->verts_by_colour);
  free(m->colour_starts);
}

static int32_t *flag_poorest(const mp_guard *guard, double least, const double *points) {
  int32_t *flags = MP_NEW_ZEROED(int32_t, mp_index_map_count(&guard->mesh->partition->verts));
  MP_LAUNCH(mp_flag_poor_corners, guard->quality_context.cells.layout.rows, guard->quality_context,
            points, fmax(least, 0) + 0.1, flags);
  return flags;
}

// Low powers untangle and even the mesh out. The second half raises the worst corners and lets
// none fall, and the last quarter polishes the poorest cells.
static void sweep(const mp_stage *stage, const free_vertices *m, const mp_guard *guard,
                  double *points) {
  const mp_mesh *mesh = guard->mesh;
  const int64_t sweeps = ((const optimize_options *)stage->options)->sweeps;
  const mp_restart_state state = {1, 3, .variables = {&points}};
  const int64_t first = mp_restart_restore(stage->restart, mesh, &state);
  mp_progress_count("iterations", first, sweeps);
  for (int64_t done = first; done < sweeps; done++) {
    if (done > first && !mp_restart_poll(stage->restart, mesh, &state, done, sweeps))
      break;
    const int sixth = (int)(6 * done / sweeps), doublings = sixth < 3 ? sixth : 4;
    MP_SCRATCH int32_t *is_polished =
        4 * done >= 3 * sweeps ? flag_poorest(guard, mp_guard_min_quality(guard, points), points)
                               : NULL;
    for (int colour = 0; colour < m->colours; colour++) {
      const int64_t *range = m->colour_starts + colour;
      MP_LAUNCH(mp_improve_verts, range[1] - range[0], m->corners, m->constraints, m->weights,
                guard->quality_context.flat_axis, doublings + (is_polished != NULL), sixth >= 3,
                mesh->schema.point_type == MP_FLOAT32, is_polished, m->verts_by_colour + range[0],
                points);
      mp_index_map_bcast(&mesh->partition->verts, points, sizeof(mp_vec));
    }
    if (stage->restart->traces)
      mp_restart_trace(stage->restart, "least scaled Jacobian", done + 1,
                       mp_guard_min_quality(guard, points));
  }
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  mp_stage_require_linear(stage, mesh);
  if (!mp_mesh_fills_space(mesh))
    mp_setting_refuse(stage->setting, "optimize takes volumes and planar meshes; for a curved "
                                      "surface, use smooth and then project");
  if (!mp_agree())
    return;
  mp_progress_part("set-up", NULL);
  mp_guard guard = mp_guard_create(mesh, true);
  free_vertices m = find_free_vertices(stage, mesh, &guard, metrics);
  const mp_index_map *verts = &mesh->partition->verts;
  MP_SCRATCH double *points = mp_duplicate(guard.start, mp_index_map_count(verts), sizeof(mp_vec));
  sweep(stage, &m, &guard, points);
  release_free_vertices(&m);
  mp_json_set_count(metrics, "held_back", mp_guard_settle(&guard, NULL, NAN, points));
  mp_json_set_real(metrics, "least_before", guard.floor);
  mp_json_set_real(metrics, "least", mp_guard_min_quality(&guard, points));
  mp_json_set_real(metrics, "largest_move", mp_mesh_adopt_points(mesh, points));
  mp_guard_free(&guard);
}

const mp_stage_kind mp_optimize_stage = {
    .op = "optimize",
    .summary = "untangles a volume or planar mesh, and raises its worst cells",
    .keys = keys,
    .check_fields = mp_stage_check_regions_and_weight,
    .bytes_a_point = 660,
    .run = run,
};
