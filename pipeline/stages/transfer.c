#include "pipeline/stages/stage.h"

#include "io/formats/model_keys.h"
#include "io/report/report.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/load.h"
#include "pipeline/geometry/normals.h"
#include "pipeline/locate/interpolate.h"
#include "pipeline/mesh/tape.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
  const char *from;
  mp_setting *fields;
  int64_t step;
  double time;
} transfer_options;

static const mp_key keys[] = {
    {MP_KEY(transfer_options, from, MP_KEY_PATH), .is_required = true,
     .help = "the mesh that has the fields, in any format"},
    {MP_KEY(transfer_options, fields, MP_KEY_TEXTS),
     .help =
         "the names of those to bring; by default all but ids, and tags that this mesh has too"},
    {MP_KEY(transfer_options, step, MP_KEY_INTEGER), .max = 1e9,
     .help = "its time step, from 0; by default the last, or in a series the nearest in time"},
    {MP_KEY(transfer_options, time, MP_KEY_REAL), .min = -INFINITY, .max = INFINITY,
     .help = "in place of step: the step nearest to this time"},
    {0},
};

// The job's rules are for these fields too.
static mp_input_options input_of(const mp_stage *stage) {
  const transfer_options *options = stage->options;
  mp_input_options input = mp_input_defaults(options->from);
  input.step = options->step;
  input.time = options->time;
  input.field_rules = stage->input->field_rules;
  input.shares_rules = true;
  input.sets = stage->input->sets;
  return input;
}

static void check(const mp_stage *stage) {
  const transfer_options *options = stage->options;
  if (options->step >= 0 && !isnan(options->time))
    mp_setting_refuse(stage->setting, "step and time both choose the step; remove one");
}

static void list_files(const mp_stage *stage, int64_t rounds, mp_job_files *files) {
  (void)rounds;
  mp_job_files_add_reference(files, ((const transfer_options *)stage->options)->from,
                             stage->setting);
  files->references[files->reference_count - 1].gives_fields = true;
}

static bool *choose_fields(const mp_stage *stage, const mp_schema *from, const mp_schema *to) {
  const mp_setting *names = ((const transfer_options *)stage->options)->fields;
  bool *is_brought = MP_HOST_NEW(bool, from->field_count), has_any = false;
  for (int at = 0; !names && at < from->field_count; at++)
    has_any |= is_brought[at] = mp_field_is_brought(&from->fields[at], from, to);
  for (int name = 0; names && name < names->child_count; name++) {
    const int at = mp_schema_resolve(from, &names->children[name]);
    if (at >= 0)
      has_any = is_brought[at] = true;
  }
  if (!has_any)
    mp_refuse(names ? "fields" : "from", "there is no field to bring");
  return is_brought;
}

// A file that an earlier stage writes has the fields that the mesh has by then.
static void check_fields(const mp_stage *stage, mp_schema *schema) {
  const mp_input_options input = input_of(stage);
  if (mp_comm_sum(mp_rank() == 0 && access(input.path, F_OK) == 0) == 0)
    return;
  mp_source source;
  if (mp_input_open(&source, &input, false)) {
    MP_HOST_SCRATCH bool *is_brought = choose_fields(stage, &source.schema, schema);
    for (int at = 0; at < source.schema.field_count; at++)
      if (is_brought[at])
        mp_schema_put(schema, source.schema.fields[at]);
  }
  mp_source_close(&source);
}

// Reads only the fields that are brought, or may hold tags.
static void load(const mp_stage *stage, const mp_mesh *mesh, mp_mesh *from, json_t *metrics) {
  const mp_schema *to = &mesh->schema;
  mp_input_options input = input_of(stage);
  mp_source source;
  mp_progress_part("read", NULL);
  if (mp_input_open(&source, &input, false) && stage->input->is_series &&
      source.timeline.steps > 1 && input.step < 0 && isnan(input.time)) {
    const bool has_times = to->has_time && source.timeline.times;
    input.time = has_times ? to->time : NAN;
    input.step = has_times ? -1 : stage->input->step;
    mp_source_close(&source);
    mp_input_open(&source, &input, false);
    mp_tape_spoil(mesh);
  }
  if (source.timeline.steps > 1) {
    mp_json_set_count(metrics, "step", source.timeline.step);
    mp_json_set_real(metrics, "time", source.timeline.time);
  }
  if (mp_agree()) {
    MP_HOST_SCRATCH bool *is_brought = choose_fields(stage, &source.schema, to);
    for (int at = 0; at < source.schema.field_count; at++)
      source.schema.fields[at].is_temporary |=
          !is_brought[at] && mp_number_is_real(source.schema.fields[at].type);
    mp_mesh_load(from, &source, false);
  }
  mp_source_close(&source);
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  mp_mesh from = {0};
  load(stage, mesh, &from, metrics);
  MP_HOST_SCRATCH bool *is_brought = choose_fields(stage, &from.schema, &mesh->schema);
  const mp_interpolate_result result =
      mp_agree() ? mp_mesh_interpolate(mesh, &from, is_brought) : (mp_interpolate_result){0};
  mp_mesh_free(&from);
  mp_json_set_count(metrics, "fields", result.fields);
  mp_json_set_count(metrics, "outside", result.outside_points + result.outside_cells);
  mp_json_set_count(metrics, "outside_points", result.outside_points);
  mp_json_set_count(metrics, "outside_cells", result.outside_cells);
  mp_json_set_real(metrics, "farthest", result.farthest);
  const mp_box box = mp_mesh_box(mesh);
  if (result.farthest > 0.05 * mp_box_diagonal(box))
    mp_warn("transfer gave %" PRId64 " places the values of the closest point, which is up to %.3g "
            "away; do both meshes have the same units and position?",
            result.outside_points + result.outside_cells, result.farthest);
}

const mp_stage_kind mp_transfer_stage = {
    .op = "transfer",
    .summary = "brings fields over from another mesh",
    .keys = keys,
    .bytes_a_point = 1500,
    .brings_fields = true,
    .check = check,
    .check_fields = check_fields,
    .list_files = list_files,
    .run = run,
};
