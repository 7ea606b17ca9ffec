#include "pipeline/job.h"

#include "io/files.h"
#include "io/job_text.h"
#include "kernels/host.h"
#include "pipeline/comm.h"

#include <limits.h>
#include <stdlib.h>

enum { MOST_JOB_BYTES = 1 << 20 };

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
static bool parse_file(mp_setting *settings, const char *path) {
  size_t bytes = 0;
  MP_HOST_SCRATCH char *read =
      mp_rank() == 0 ? mp_file_read_small(path, "job file", MOST_JOB_BYTES, &bytes) : NULL;
  MP_HOST_SCRATCH char *text = mp_comm_broadcast_text(read, &bytes);
  if (strncmp(text, "\x89HDF", 4) == 0)
    mp_fail(MP_BAD_INPUT,
            "%s: this is a mesh; give meshpipe a TOML job file that names it as input.path", path);
  MP_HOST_SCRATCH char *utf8 = mp_job_text_decode(text, &bytes, path);
  return utf8 && mp_settings_parse(settings, utf8, bytes, path);
}

static void refuse_to_overwrite(const char *written, const char *what, const char *path,
                                const char *victim) {
  if (written && mp_paths_coincide(written, path))
    mp_fail(MP_BAD_INPUT, "%s: the %s would overwrite the %s; give it another name", written, what,
            victim);
}

static void protect_file(const mp_job *job, const char *path, const char *what) {
  MP_HOST_SCRATCH char *companion = mp_output_companion(job->output.path);
  refuse_to_overwrite(job->output.path, "output", path, what);
  refuse_to_overwrite(companion, "output's data", path, what);
  refuse_to_overwrite(job->report_path, "report", path, what);
}

bool mp_job_open_input(const mp_job *job, mp_source *source) {
  mp_source_open(source, &job->input, mp_rank() == 0);
  mp_stages_check_fields(&job->stages, &source->schema);
  for (int at = 0; mp_rank() == 0 && at < source->dataset_count; at++) {
    char path[PATH_MAX] = "";
    if (H5Fget_name(source->datasets[at]->handle, path, sizeof path) > 0)
      protect_file(job, path, "input's data");
  }
  return mp_agree();
}

static void check_paths(const mp_job *job, const char *job_path) {
  MP_HOST_SCRATCH char *companion = mp_output_companion(job->output.path);
  protect_file(job, job_path, "job file");
  protect_file(job, job->input.path, "input");
  refuse_to_overwrite(job->report_path, "report", job->output.path, "output");
  refuse_to_overwrite(companion, "output's data", job->report_path, "report");
  mp_output_check(&job->output);
  mp_path_check_writable(job->report_path, "report");
}

bool mp_job_read(mp_job *job, const char *path, const char *const *overrides, int override_count) {
  *job = (mp_job){0};
  parse_file(&job->settings, path);
  for (int at = 0; at < override_count && !mp_failed(); at++)
    mp_settings_override(&job->settings, overrides[at]);

  job_tables tables = {0};
  mp_keys_bind(table_keys, &job->settings, NULL, path, &tables);
  mp_keys_bind(mp_input_keys, tables.input, NULL, path, &job->input);
  job->stages = mp_stages_parse(tables.stage, path);
  mp_keys_bind(mp_output_keys, tables.output, NULL, path, &job->output);
  mp_keys_bind(mp_run_keys, tables.run, NULL, path, &job->run);
  if (!mp_failed()) {
    job->report_path = job->output.report ? mp_text_copy(job->output.report)
                                          : mp_format("%s.json", job->output.path);
    if (mp_rank() == 0)
      check_paths(job, path);
  }
  return mp_agree();
}

void mp_job_free(mp_job *job) {
  mp_stages_free(&job->stages);
  mp_setting_free(&job->settings);
  free(job->report_path);
}
