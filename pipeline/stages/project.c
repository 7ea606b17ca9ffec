#include "pipeline/stages/stage.h"

#include "pipeline/geometry/surface_distance.h"
#include "pipeline/stages/reference.h"

typedef struct {
  const char *onto;
  bool resample;
} project_options;

static const mp_key keys[] = {
    {MP_KEY(project_options, onto, MP_KEY_PATH), .choices = mp_reference_words,
     .default_value = "input", .help = "the surface to move to: input, or a mesh file"},
    MP_RESAMPLE_KEY(project_options),
    {0},
};

static bool resamples(const mp_stage *stage) {
  return ((const project_options *)stage->options)->resample;
}

static void list_files(const mp_stage *stage, int64_t rounds, mp_job_files *files) {
  (void)rounds;
  mp_reference_list_file(stage, ((const project_options *)stage->options)->onto, files);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const project_options *options = stage->options;
  mp_mesh storage;
  mp_mesh *reference = mp_reference_load(stage, options->onto, &storage);
  const mp_project_result result = mp_mesh_project(mesh, reference);
  mp_mesh_free(&storage);
  if (mesh->types & MP_SOLID_TYPES)
    mp_json_set_count(metrics, "held_back", result.held_back);
  mp_json_set_real(metrics, "largest_move", result.largest_move);
}

const mp_stage_kind mp_project_stage = {
    .op = "project",
    .summary = "moves surface vertices to the closest point of the input's surface, or another",
    .keys = keys,
    .list_files = list_files,
    .bytes_a_point = 400,
    .resamples = resamples,
    .run = run,
};
