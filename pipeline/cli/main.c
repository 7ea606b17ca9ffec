// The program's commands.
#include "io/file/atomic_file.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/api/session.h"
#include "pipeline/cli/command_line.h"
#include "pipeline/cli/generate_keys.h"
#include "pipeline/cli/help.h"
#include "pipeline/cli/init.h"
#include "pipeline/cli/inspect.h"
#include "pipeline/cli/process.h"
#include "pipeline/files/save.h"
#include "pipeline/files/shared_files.h"
#include "pipeline/job/job.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/section.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

// The arguments of meshpipe_run_job.
typedef struct {
  const char *path;
  char **settings; // NULL if the command runs no job.
  int count;
  unsigned flags;
} job_request;

static void generate(mp_command_line *line) {
  if (line->word_count != 3 || line->override_count > 0) {
    mp_fail(MP_BAD_INPUT, "write: meshpipe generate SHAPE OUT --vertices N; see meshpipe --help");
    return;
  }
  const char *shape = line->words[1], *path = line->words[2];
  mp_generate_options options = {0};
  while (mp_generated_shape_names[options.shape] &&
         strcmp(shape, mp_generated_shape_names[options.shape]) != 0)
    options.shape++;
  if (!mp_generated_shape_names[options.shape])
    mp_refuse_unknown(&line->options, "shape", shape, mp_generated_shape_names);
  if (!mp_setting_find(&line->options, "vertices"))
    mp_fail(MP_BAD_INPUT, "generate needs the mesh's size, as in --vertices 100000");
  mp_keys_bind(mp_generate_keys, &line->options, NULL, NULL, &options);
  const mp_output_options output = {.path = path};
  if (mp_rank() == 0)
    mp_output_check(&output);
  mp_check_folder_is_shared(path);
  mp_resources_acquire(&(mp_run_options){.backend = MP_BACKEND_CPU});
  if (mp_failed())
    return;

  const mp_section section = mp_section_begin(shape);
  mp_mesh mesh;
  mp_mesh_generate(&mesh, &options);
  mp_atomic_batch pending_files = {0};
  mp_mesh_save(&mesh, &output, NULL, &pending_files);
  mp_atomic_batch_commit(&pending_files);
  mp_json_set_text(section.metrics, "path", path);
  json_decref(mp_section_finish(section, shape, &mesh, json_object()));
  mp_mesh_free(&mesh);
  mp_atomic_files_settle();
}

static void check_job_options(const mp_command_line *line) {
  for (int at = 0; at < line->options.child_count; at++)
    if (strcmp(line->options.children[at].origin, "--resume") != 0)
      mp_fail(MP_BAD_INPUT, "%s: unknown option; a job takes --set KEY=VALUE, --resume and --quiet",
              line->options.children[at].origin);
}

static void request_job(const mp_command_line *line, job_request *job) {
  for (int at = 0; at < line->override_count; at++)
    *MP_APPEND(job->settings, job->count) = mp_text_copy(line->overrides[at]);
  *MP_APPEND(job->settings, job->count) = NULL;
  job->flags = line->options.child_count > 0 ? MESHPIPE_RESUME : 0;
}

static void request_conversion(const mp_command_line *line, job_request *job) {
  check_job_options(line);
  if (line->word_count != 3) {
    mp_fail(MP_BAD_INPUT, "write: meshpipe convert IN OUT [--set KEY=VALUE]...");
    return;
  }
  *MP_APPEND(job->settings, job->count) = mp_format("input.path=%s", line->words[1]);
  *MP_APPEND(job->settings, job->count) = mp_format("output.path=%s", line->words[2]);
  request_job(line, job);
}

static void request_job_file(const mp_command_line *line, job_request *job) {
  check_job_options(line);
  if (line->word_count > 1)
    mp_fail(MP_BAD_INPUT, "\"%s\" is not a command; give one job file, or see meshpipe --help",
            line->words[0]);
  if (line->word_count != 1) {
    mp_fail(MP_BAD_INPUT, "give one job file, as in: meshpipe job.toml; see meshpipe --help");
    return;
  }
  job->path = line->words[0];
  request_job(line, job);
}

static void check(mp_command_line *line) {
  typedef struct {
    int64_t ranks;
  } check_options;
  static const mp_key keys[] = {
      {MP_KEY(check_options, ranks, MP_KEY_INTEGER), .min = 1, .max = 1e7}, {0}};
  check_options options = {0};
  if (line->word_count != 2) {
    mp_fail(MP_BAD_INPUT, "write: meshpipe check JOB.toml [--ranks N]");
    return;
  }
  if (!mp_keys_bind(keys, &line->options, NULL, NULL, &options))
    return;
  mp_job job;
  if (mp_job_read(&job, line->words[1], line->overrides, line->override_count))
    mp_print_plan(&job, options.ranks > 0 ? options.ranks : mp_ranks());
  mp_job_free(&job);
}

static void inspect_mesh(mp_command_line *line, void (*print)(const mp_input_options *)) {
  const bool is_json = print == mp_print_info_as_json;
  if (line->word_count != 2 || line->options.child_count > is_json) {
    mp_fail(MP_BAD_INPUT, "write: meshpipe %s MESH [--set input.KEY=VALUE]...", line->words[0]);
    return;
  }
  mp_setting settings = {.origin = mp_text_copy("the command line")};
  MP_HOST_SCRATCH char *path = mp_format("input.path=%s", line->words[1]);
  mp_settings_override(&settings, path);
  for (int at = 0; at < line->override_count && !mp_failed(); at++)
    mp_settings_override(&settings, line->overrides[at]);
  mp_input_options input = {0};
  static const mp_key no_keys[] = {{0}};
  if (mp_keys_bind(no_keys, &settings, "input", NULL, NULL) &&
      mp_keys_bind(mp_input_keys, mp_setting_find(&settings, "input"), NULL, NULL, &input) &&
      input.path)
    print(&input);
  mp_setting_free(&settings);
}

// Carries out the command, or describes the job that it asks for.
static void dispatch(mp_command_line *line, job_request *job) {
  const char *command = line->word_count > 0 ? line->words[0] : "";
  if (mp_setting_find(&line->options, "help") || mp_setting_find(&line->options, "h"))
    mp_print_help(NULL, &line->options);
  else if (mp_setting_find(&line->options, "version"))
    mp_log("meshpipe %s", meshpipe_version());
  else if (strcmp(command, "help") == 0)
    mp_print_help(line->word_count > 1 ? line->words[1] : NULL, &line->options);
  else if (strcmp(command, "check") == 0)
    check(line);
  else if (strcmp(command, "info") == 0)
    inspect_mesh(line,
                 mp_setting_find(&line->options, "json") ? mp_print_info_as_json : mp_print_info);
  else if (strcmp(command, "convert") == 0 && (line->word_count > 1 || access(command, F_OK) != 0))
    request_conversion(line, job); // A job file may have that name.
  else if (strcmp(command, "init") == 0)
    inspect_mesh(line, mp_print_first_job);
  else if (strcmp(command, "generate") == 0)
    generate(line);
  else
    request_job_file(line, job);
}

int main(int argc, char **argv) {
  meshpipe_session *session = mp_process_start();
  mp_command_line line;
  job_request job = {0};
  mp_session_enter(session);
  mp_command_line_parse(&line, argc, argv);
  if (mp_agree())
    dispatch(&line, &job);
  meshpipe_status status = mp_session_leave();
  if (status == MESHPIPE_OK && job.settings)
    status = meshpipe_run_job(session, job.path, (const char *const *)job.settings, job.flags);

  for (char **setting = job.settings; setting && *setting; setting++)
    free(*setting);
  free(job.settings);
  mp_command_line_free(&line);
  assert(mp_live_bytes() == 0);
  return mp_process_finish(session, status);
}
