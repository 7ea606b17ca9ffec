#include "pipeline/stages/stage.h"

#include "pipeline/geometry/surface_distance.h"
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

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  (void)stage;
  mp_schema_put(schema, mp_distance_field);
}

static void list_files(const mp_stage *stage, int64_t rounds, mp_job_files *files) {
  (void)rounds;
  mp_reference_list_file(stage, ((const distance_options *)stage->options)->to, files);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const distance_options *options = stage->options;
  mp_mesh storage;
  mp_mesh *reference = mp_reference_load(stage, options->to, &storage);
  const mp_distance_result result = mp_mesh_add_distance(mesh, reference);
  mp_mesh_free(&storage);
  mp_json_set_real(metrics, "max", result.max);
  mp_json_set_real(metrics, "rms", result.rms);
  mp_json_set_real(metrics, "max_back", result.max_back);
  mp_json_set_real(metrics, "rms_back", result.rms_back);
  const double largest = fmax(result.max, result.max_back);
  if (largest > options->max)
    mp_stage_note_violation(stage, "max",
                            "the surfaces are up to %.6g apart, which is more than %g", largest,
                            options->max);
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
