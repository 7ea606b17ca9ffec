#include "pipeline/job/job.h"

#include "io/config/job_text.h"
#include "io/file/paths.h"
#include "kernels/base/host.h"
#include "pipeline/files/load.h"
#include "pipeline/parallel/comm.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_JOB_BYTES = 1 << 20 };

typedef struct {
  mp_setting *input, *stage, *output, *run;
} job_tables;

static const mp_key table_keys[] = {
    {MP_KEY(job_tables, input, MP_KEY_TABLE), .is_required = true,
     .help = "an [input] table with the mesh's path"},
    {MP_KEY(job_tables, stage, MP_KEY_TABLES)},
    {MP_KEY(job_tables, output, MP_KEY_TABLE), .is_required = true,
     .help = "an [output] table with the result's path"},
    {MP_KEY(job_tables, run, MP_KEY_TABLE)},
    {0},
};

// Rank 0 reads, so that a thousand ranks do not, and all are sure to see one job.
static bool parse_file(mp_job *job, const char *path) {
  size_t bytes = 0;
  MP_HOST_SCRATCH char *read =
      mp_rank() == 0 ? mp_file_read_small(path, "job file", MAX_JOB_BYTES, &bytes) : NULL;
  MP_HOST_SCRATCH char *text = mp_comm_broadcast_text(read, &bytes);
  if (strncmp(text, "\x89HDF", 4) == 0)
    mp_fail(MP_BAD_INPUT,
            "%s: this is a mesh; give meshpipe a TOML job file that names it as input.path", path);
  job->text = mp_job_text_decode(text, &bytes, path);
  return job->text && mp_settings_parse(&job->settings, job->text, bytes, path);
}

// The output's path with a suffix. A name that would then be too long is shortened first.
static char *path_beside(const char *path, const char *suffix) {
  enum { HASH_BYTES = 17 };
  const char *name = mp_path_base_name(path);
  if (strlen(name) + strlen(suffix) <= NAME_MAX)
    return mp_format("%s%s", path, suffix);
  MP_HOST_SCRATCH char *shorter =
      mp_path_shorten_name(name, NAME_MAX - strlen(suffix) - HASH_BYTES);
  return mp_format("%.*s%s%s", (int)(name - path), path, shorter, suffix);
}

static uint64_t hash_job(const mp_job *job, const mp_setting *output, mp_key_selection selection) {
  return mp_keys_hash(mp_stages_hash(0, &job->stages, selection), mp_output_keys, output,
                      &job->output, selection);
}

static void list_files(mp_job *job, int64_t steps) {
  mp_job_files_free(&job->files);
  job->files = (mp_job_files){.steps = steps};
  const int64_t outputs = job->input.is_series && !job->spool_path ? steps : 1;
  for (int64_t step = 0; step < outputs; step++) {
    mp_output_options output = job->output;
    MP_HOST_SCRATCH char *path = mp_path_with_number(output.path, MP_STEP_MARK, step);
    output.path = job->input.is_series ? path : output.path;
    output.report = step == 0 ? job->report_path : NULL;
    output.page = step == 0 ? output.page : NULL;
    mp_job_files_add_output(&job->files, &output, NULL);
  }
  mp_job_files_add_other(&job->files, job->checkpoint_path, "checkpoint");
  mp_job_files_add_other(&job->files, job->spool_path, "series' unfinished steps");
  mp_stages_list_files(&job->stages, 0, &job->files);
  if (job->path[0])
    mp_job_files_protect(&job->files, job->path, "job file");
  mp_job_files_protect(&job->files, job->input.path, "input");
}

bool mp_job_open_input(mp_job *job, mp_source *source) {
  if (job->input.is_series) { // Only the input says which files there will be.
    if (mp_input_open(source, &job->input, false))
      list_files(job, MP_MAX(source->timeline.steps, 1));
    mp_source_close(source);
  }
  mp_job_files_check(&job->files);
  mp_input_open(source, &job->input, true);
  mp_stages_check_fields(&job->stages, &source->schema);
  mp_job_files_protect_source(&job->files, source, "input", "input's data");
  return mp_agree();
}

// What is written once for a whole series has "all" for its step.
static char *path_for_all(const mp_job *job, const char *path) {
  return job->input.is_series ? mp_path_with_word(path, MP_STEP_MARK, "all") : mp_text_copy(path);
}

static void choose_paths(mp_job *job) {
  MP_HOST_SCRATCH char *output = path_for_all(job, job->output.path);
  job->report_path =
      job->output.report ? path_for_all(job, job->output.report) : path_beside(output, ".json");
  job->output.page = job->page_path = path_for_all(job, job->output.page);
  job->checkpoint_path = path_beside(output, ".checkpoint");
  if (job->input.is_series && !strstr(job->output.path, MP_STEP_MARK)) {
    MP_HOST_SCRATCH char *target = mp_path_follow_links(output);
    job->spool_path = path_beside(target, ".steps");
    mp_output_check_series(&job->output);
  }
}

static void override(mp_job *job, const char *const *overrides, int count) {
  for (int at = 0; at < count && !mp_failed(); at++) {
    mp_settings_override(&job->settings, overrides[at]);
    MP_HOST_SCRATCH char *before = job->text;
    job->text = mp_format("%s\n# --set %s", before, overrides[at]);
  }
}

// `path` is the job file's, or empty.
static void bind_work(mp_job *job, const job_tables *tables, const char *path) {
  mp_keys_bind(mp_input_keys, tables->input, NULL, path, &job->input);
  job->input.is_series = job->input.step == MP_CHOSEN_WORD;
  job->stages = mp_stages_parse(tables->stage, path, &job->input);
  job->input.shares_rules = mp_stages_bring_fields(&job->stages);
}

static void bind_run(mp_job *job, const job_tables *tables, const char *path) {
  mp_keys_bind(mp_run_keys, tables->run, NULL, path, &job->run);
  mp_run_options_check(&job->run);
}

static bool bind(mp_job *job, const char *path) {
  job_tables tables = {0};
  mp_keys_bind(table_keys, &job->settings, NULL, path, &tables);
  bind_work(job, &tables, path);
  mp_keys_bind(mp_output_keys, tables.output, NULL, path, &job->output);
  bind_run(job, &tables, path);
  if (!mp_failed()) {
    job->path = mp_text_copy(path);
    choose_paths(job);
    job->settings_hash = hash_job(job, tables.output, MP_KEYS_THAT_MATTER);
    job->written_hash = hash_job(job, tables.output, MP_KEYS_AS_WRITTEN);
    job->given = json_object();
    mp_stages_list_given(&job->stages, job->given);
    list_files(job, 1);
  }
  return mp_agree();
}

bool mp_job_read(mp_job *job, const char *path, const char *const *overrides, int override_count) {
  *job = (mp_job){0};
  parse_file(job, path);
  override(job, overrides, override_count);
  return bind(job, path);
}

bool mp_job_of_settings(mp_job *job, const char *const *overrides, int override_count) {
  *job = (mp_job){.settings.origin = mp_text_copy("the command line"),
                  .text = mp_text_copy("# meshpipe convert")};
  override(job, overrides, override_count);
  return bind(job, "");
}

// A job file is made for files. One that is run in memory lends only the rest.
static void drop_file_keys(mp_setting *root, bool has_arrays) {
  mp_setting_remove(root, "output");
  mp_setting_remove(mp_setting_find(root, "run"), "checkpoint_seconds");
  for (const mp_key *key = mp_input_keys; has_arrays && key->name; key++)
    if (key->describes_file)
      mp_setting_remove(mp_setting_find(root, "input"), key->name);
}

static void refuse_file_keys(const mp_setting *root, bool has_arrays) {
  const mp_setting *output = mp_setting_find(root, "output"),
                   *checkpoints =
                       mp_setting_find(mp_setting_find(root, "run"), "checkpoint_seconds");
  if (output)
    mp_setting_refuse(output, "the result stays in memory; a stage with op = \"write\" saves it");
  if (checkpoints)
    mp_setting_refuse(checkpoints, "a run in memory writes no checkpoints");
  for (const mp_key *key = mp_input_keys; has_arrays && key->name; key++) {
    const mp_setting *given = mp_setting_find(mp_setting_find(root, "input"), key->name);
    if (given && key->describes_file)
      mp_setting_refuse(given, "this key is for a file, but the mesh is given as arrays");
  }
}

static void parse_text(mp_job *job, const char *text) {
  static const char origin[] = "job";
  job->text = mp_text_copy(text);
  if (text[strspn(text, " \t\r\n")] == '{') // No TOML document starts so.
    mp_settings_parse_json(&job->settings, text, origin);
  else
    mp_settings_parse(&job->settings, text, strlen(text), origin);
}

bool mp_job_in_memory(mp_job *job, const char *text, const char *path, const mp_mesh_arrays *arrays,
                      const char *const *overrides, int override_count) {
  static const mp_key keys[] = {
      {MP_KEY(job_tables, input, MP_KEY_TABLE), .is_required = true,
       .help = "an [input] table with the mesh's path, unless the mesh is given as arrays"},
      {MP_KEY(job_tables, stage, MP_KEY_TABLES)},
      {MP_KEY(job_tables, run, MP_KEY_TABLE)},
      {0}};
  *job = (mp_job){.path = mp_text_copy(path ? path : "")};
  if (path) {
    parse_file(job, path);
    drop_file_keys(&job->settings, arrays);
  } else {
    parse_text(job, text);
  }
  override(job, overrides, override_count);
  refuse_file_keys(&job->settings, arrays);
  override(job, (const char *[]){"input.path=" MP_ARRAYS_NAME}, arrays != NULL);
  job_tables tables = {0};
  mp_keys_bind(keys, &job->settings, NULL, job->path, &tables);
  bind_work(job, &tables, job->path);
  bind_run(job, &tables, job->path);
  job->input.arrays = arrays;
  if (job->input.is_series)
    mp_setting_refuse(mp_setting_find(tables.input, "step"),
                      "a run in memory takes one step; make a call for each");
  job->files.steps = 1;
  if (!mp_failed())
    mp_stages_list_files(&job->stages, 0, &job->files);
  mp_job_files_protect(&job->files, job->path, "job file");
  return mp_agree();
}

static int max_bytes_a_point(const mp_stage_list *stages) {
  int max = 0;
  for (const mp_stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
    const int inner = max_bytes_a_point(&stage->inner);
    max = MP_MAX(max, MP_MAX(inner, stage->kind->bytes_a_point));
  }
  return max;
}

// Any stage is taken to need as much as a smooth or a weld.
double mp_job_estimate_bytes(const mp_job *job, const mp_source *source, int64_t ranks) {
  const double points = (double)source->points.rows, cells = (double)source->types.rows,
               corners = (double)source->corners.rows;
  double mesh = 24 * points + 9 * cells + 4 * corners;
  for (int at = 0; at < source->schema.field_count; at++)
    mesh += (double)source->field_columns[at].rows *
            (double)mp_field_row_bytes(&source->schema.fields[at]);
  const double smooth = 170 * points + 8 * corners, weld = 40 * points + 20 * corners + 24 * cells;
  const double work = job->stages.count > 0
                          ? fmax(fmax(smooth, weld), max_bytes_a_point(&job->stages) * points)
                          : 8 * corners;
  const double routing = ranks > 1 ? 24 * corners : 0;
  return (mesh + work + routing) / (double)ranks;
}

void mp_job_free(mp_job *job) {
  mp_stages_free(&job->stages);
  mp_setting_free(&job->settings);
  free(job->text);
  json_decref(job->given);
  free(job->report_path);
  free(job->checkpoint_path);
  free(job->spool_path);
  free(job->path);
  free(job->page_path);
  mp_job_files_free(&job->files);
}
