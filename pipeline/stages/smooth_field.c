#include "pipeline/stages/stage.h"

#include "kernels/backend/memory.h"
#include "kernels/mesh/fields_kernels.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/stages/field_keys.h"

typedef struct {
  const char *field, *as;
  int64_t iterations;
  double lambda;
} smooth_field_options;

static const mp_key keys[] = {
    {MP_KEY(smooth_field_options, field, MP_KEY_TEXT), .is_required = true,
     .help = "a real-valued point field, of any number of components"},
    {MP_KEY(smooth_field_options, iterations, MP_KEY_INTEGER), .default_value = "20", .max = 1e9,
     .help = "passes"},
    {MP_KEY(smooth_field_options, lambda, MP_KEY_REAL), .default_value = "0.5", .max = 1,
     .help = "the part of the way to its neighbours' mean that a value moves"},
    {MP_KEY(smooth_field_options, as, MP_KEY_TEXT),
     .help = "the name of a new field for the result; by default it replaces the field"},
    {0},
};

static void check(const mp_stage *stage) {
  const smooth_field_options *options = stage->options;
  if (options->as && (strpbrk(options->as, "/") || strcmp(options->as, ".") == 0))
    mp_setting_refuse(
        mp_setting_find(stage->setting, "as"),
        "HDF5 cannot store a field named \".\", or with a slash; choose another name");
}

// Returns the place of the field to smooth, and describes the result.
static int find_field(const mp_stage *stage, const mp_schema *schema, mp_field *result) {
  const smooth_field_options *options = stage->options;
  const int at = mp_stage_find_field(stage, "field", schema, MP_WANT_POINTS | MP_WANT_REAL);
  if (at < 0)
    return at;
  *result = schema->fields[at];
  if (options->as && strcmp(options->as, result->name) != 0) {
    result->name = (char *)options->as;
    result->role = NULL;
  }
  return at;
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  mp_field result;
  if (find_field(stage, schema, &result) >= 0)
    mp_schema_put(schema, result);
}

// Averages the mesh's own rows in place.
static void average(const mp_stage *stage, mp_mesh *mesh, int components, double *rows) {
  const smooth_field_options *options = stage->options;
  mp_partition *partition = mp_partition_of(mesh);
  const mp_graph *graph = mp_partition_graph(partition, false);
  const size_t row_bytes = (size_t)components * sizeof *rows;
  MP_SCRATCH double *from = mp_partition_fetched(partition, rows, row_bytes);
  MP_SCRATCH double *to = mp_alloc(mp_index_map_count(&partition->verts), row_bytes);
  const mp_restart_state state = {1, components, .variables = {&from}};
  const int64_t first = mp_restart_restore(stage->restart, mesh, &state);
  mp_progress_count("iterations", first, options->iterations);
  for (int64_t pass = first; pass < options->iterations && !mp_failed(); pass++) {
    if (pass > first && pass % (1 + mp_sweeps_between_pauses(mesh) / components) == 0)
      mp_restart_poll(stage->restart, mesh, &state, pass, options->iterations);
    MP_LAUNCH(mp_average_values, (int64_t)graph->verts * components, *graph, components,
              options->lambda, from, to);
    mp_index_map_bcast(&partition->verts, to, row_bytes);
    MP_SWAP(from, to);
  }
  mp_partition_return(partition, from, row_bytes, rows);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  mp_progress_part("set-up", NULL);
  mp_stage_require_linear(stage, mesh);
  mp_field result;
  const int at = find_field(stage, &mesh->schema, &result);
  if (!mp_agree() || at < 0)
    return;
  const mp_stored_field field = mp_mesh_stored_field(mesh, at);
  const int64_t count = (int64_t)mesh->verts.own.count * field.components;
  MP_SCRATCH double *values = MP_NEW(double, count);
  MP_LAUNCH(mp_widen_values, count, field, -INFINITY, INFINITY, true, values);
  average(stage, mesh, field.components, values);
  void *stored = mp_duplicate(field.values, count, (size_t)field.bytes);
  MP_LAUNCH(mp_store_changes, count, values, field.bytes, stored);
  mp_json_set_text(metrics, "field", result.name);
  mp_mesh_add_field(mesh, result, stored);
}

const mp_stage_kind mp_smooth_field_stage = {
    .op = "smooth_field",
    .summary = "moves a point field's values towards the mean of their edge neighbours'",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
