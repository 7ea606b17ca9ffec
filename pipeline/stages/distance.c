#include "pipeline/stages/stage.h"

#include "kernels/array/compact.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/stages/reference.h"

typedef struct {
  const char *to;
  double max;
} distance_options;

static const mp_key keys[] = {
    {MP_KEY(distance_options, to, MP_KEY_PATH), .choices = mp_reference_words,
     .default_value = "input", .help = "the surface to measure against: input, or a mesh file"},
    {MP_KEY(distance_options, max, MP_KEY_REAL), .max = INFINITY,
     .help = "if either surface is further from the other, the job writes its output and exits "
             "with 3"},
    {0},
};

static const mp_field distance_field = {
    .name = "distance", .association = MP_ON_POINTS, .type = MP_FLOAT64, .components = 1};

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  (void)stage;
  mp_schema_put(schema, distance_field);
}

static void list_files(const mp_stage *stage, int64_t rounds, mp_job_files *files) {
  (void)rounds;
  mp_reference_list_file(stage, ((const distance_options *)stage->options)->to, files);
}

static double *distances_of(const mp_closest_point_tree *tree, const double *points, mp_lid count) {
  MP_SCRATCH mp_hit *hits = mp_closest_point_tree_find(tree, points, count);
  double *distances = MP_NEW(double, count);
  MP_LAUNCH(mp_measure_hits, count, hits, distances);
  return distances;
}

// Returns the largest.
static double report(mp_sample distances, mp_lid count, const char *max_key, const char *rms_key,
                     json_t *metrics) {
  const double largest = mp_largest_of(distances, count);
  mp_json_set_real(metrics, max_key, largest);
  mp_json_set_real(metrics, rms_key, sqrt(mp_mean_of(distances, count, 2)));
  return largest;
}

// One tree at a time, as each is larger than its mesh.
static double compare(mp_mesh *mesh, const mp_mesh *reference, json_t *metrics) {
  mp_progress_part("reference", NULL);
  mp_surface theirs = mp_surface_of(reference, true);
  mp_progress_part("out", NULL);
  double *outward = distances_of(&theirs.tree, mesh->points, mesh->verts.own.count);
  mp_mesh_add_field(mesh, distance_field, outward);
  mp_row_map asked = mp_row_map_create(theirs.has_vert, NULL, reference->verts.own.count);
  const mp_lid count = asked.new_rows;
  MP_SCRATCH double *points = mp_gather(reference->points, sizeof(mp_vec), asked.new_to_old, count);
  mp_row_map_free(&asked);
  mp_surface_free(&theirs);

  mp_progress_part("set-up", NULL);
  mp_surface ours = mp_surface_of(mesh, true);
  mp_progress_part("back", NULL);
  MP_SCRATCH double *back = distances_of(&ours.tree, points, count);
  const double largest =
      report((mp_sample){outward, ours.has_vert}, mesh->verts.own.count, "max", "rms", metrics);
  mp_surface_free(&ours);
  return fmax(largest, report((mp_sample){back, NULL}, count, "max_back", "rms_back", metrics));
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const distance_options *options = stage->options;
  mp_stage_require_linear(stage, mesh);
  if (mesh->verts.own.total == 0)
    mp_setting_refuse(stage->setting, "the mesh has no points left to measure");
  mp_mesh reference;
  if (mp_reference_load(stage, options->to, &reference)) {
    const double largest = compare(mesh, &reference, metrics);
    if (largest > options->max)
      mp_stage_note_violation(stage, "max",
                              "the surfaces are up to %.6g apart, which is more than %g", largest,
                              options->max);
  }
  mp_mesh_free(&reference);
}

const mp_stage_kind mp_distance_stage = {
    .op = "distance",
    .summary = "adds the point field distance, to the input's surface or another",
    .keys = keys,
    .check_fields = check_fields,
    .list_files = list_files,
    .bytes_a_point = 440,
    .run = run,
};
