#include "pipeline/stages/stage.h"

#include "kernels/backend/memory.h"
#include "pipeline/geometry/guard.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/points.h"
#include "pipeline/stages/reference.h"

#include <inttypes.h>

typedef struct {
  const char *onto;
} project_options;

static const mp_key keys[] = {
    {MP_KEY(project_options, onto, MP_KEY_PATH), .choices = mp_reference_words,
     .default_value = "input", .help = "the surface to move to: input, or a mesh file"},
    {0},
};

static void list_files(const mp_stage *stage, int64_t rounds, mp_job_files *files) {
  (void)rounds;
  mp_reference_list_file(stage, ((const project_options *)stage->options)->onto, files);
}

static double *projected_points(const mp_mesh *mesh, const mp_mesh *reference) {
  mp_progress_part("reference", NULL);
  mp_surface theirs = mp_surface_of(reference, true);
  mp_progress_part("set-up", NULL);
  mp_surface ours = mp_surface_of(mesh, false);
  double *points = mp_duplicate(mesh->points, mesh->verts.own.count, sizeof(mp_vec));
  mp_progress_part(NULL, NULL);
  mp_closest_point_tree_project(&theirs.tree, ours.has_vert, mesh->verts.own.count, points);
  mp_surface_free(&theirs);
  mp_surface_free(&ours);
  return points;
}

// Stops vertices short where they would invert a cell. Returns how many.
static mp_gid spare_cells(mp_mesh *mesh, double *points) {
  mp_progress_part("guard set-up", NULL);
  mp_guard guard = mp_guard_create(mesh, true);
  guard.floor = -INFINITY;
  MP_SCRATCH double *moved = mp_partition_fetched(mesh->partition, points, sizeof(mp_vec));
  const mp_gid held = mp_guard_settle(&guard, NULL, NAN, moved);
  mp_guard_free(&guard);
  mp_partition_return(mesh->partition, moved, sizeof(mp_vec), points);
  if (held > 0)
    mp_warn("project stopped %" PRId64 " vertices short of the surface, where they would have "
            "inverted cells; follow it with optimize, then project again",
            held);
  return held;
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const project_options *options = stage->options;
  mp_stage_require_linear(stage, mesh);
  mp_mesh reference;
  double *points = mp_reference_load(stage, options->onto, &reference)
                       ? projected_points(mesh, &reference)
                       : NULL;
  mp_mesh_free(&reference);
  if (mesh->types & MP_SOLID_TYPES)
    mp_json_set_count(metrics, "held_back", spare_cells(mesh, points));
  mp_json_set_real(metrics, "largest_move", mp_mesh_replace_points(mesh, points));
}

const mp_stage_kind mp_project_stage = {
    .op = "project",
    .summary = "moves surface vertices to the closest point of the input's surface, or another",
    .keys = keys,
    .list_files = list_files,
    .bytes_a_point = 400,
    .run = run,
};
