#include "pipeline/job_files.h"

#include "io/files.h"
#include "kernels/host.h"
#include "pipeline/comm.h"

#include <stdlib.h>
#include <unistd.h>

static void refuse_to_overwrite(const mp_written_file *file, const char *path, const char *victim) {
  if (!mp_failed() && mp_paths_coincide(file->path, path))
    mp_fail(MP_BAD_INPUT, "%s: the %s would overwrite the %s; give it another name", file->path,
            file->what, victim);
}

// `first_own` is where the files of the same output begin.
static void add_file(mp_job_files *files, mp_written_file file, int first_own) {
  if (!file.path)
    return;
  for (int at = 0; at < files->count && files->written[at].writer != file.writer; at++)
    refuse_to_overwrite(&file, files->written[at].path, files->written[at].what);
  for (int at = first_own; at < files->count; at++)
    refuse_to_overwrite(&file, files->written[at].path, files->written[at].what);
  *MP_APPEND(files->written, files->count) = file;
}

void mp_job_files_add_output(mp_job_files *files, const mp_output_options *output,
                             const void *writer) {
  files->has_original_ids |= output->original_ids;
  if (mp_rank() != 0 || mp_failed())
    return;
  const mp_written_file parts[] = {
      {mp_text_copy(output->path), writer ? "write stage's output" : "output", writer},
      {mp_output_companion(output->path), writer ? "write stage's data" : "output's data", writer},
      {mp_text_copy(output->report), "report", writer},
      {mp_text_copy(output->page), "page", writer}};
  const int first_own = files->count;
  for (int at = 0; at < MP_COUNT_OF(parts); at++)
    add_file(files, parts[at], first_own);
  mp_output_check(output);
  if (output->report)
    mp_path_check_writable(output->report, "report");
  if (output->page)
    mp_path_check_writable(output->page, "page");
}

void mp_job_files_add_other(mp_job_files *files, const char *path, const char *what) {
  if (mp_rank() == 0)
    add_file(files, (mp_written_file){mp_text_copy(path), what, NULL}, 0);
}

void mp_job_files_add_reference(const mp_job_files *files, const char *path,
                                const mp_setting *where) {
  bool is_there = mp_rank() != 0 || access(path, R_OK) == 0;
  for (int at = 0; at < files->count; at++) {
    if (files->written[at].writer)
      is_there |= mp_paths_coincide(files->written[at].path, path);
    else
      refuse_to_overwrite(&files->written[at], path, "mesh that a stage compares with");
  }
  if (!is_there)
    mp_setting_refuse(where, "cannot read %s; name a mesh file, or \"input\"", path);
}

void mp_job_files_protect(const mp_job_files *files, const char *path, const char *what) {
  for (int at = 0; at < files->count; at++)
    refuse_to_overwrite(&files->written[at], path, what);
}

void mp_job_files_free(mp_job_files *files) {
  for (int at = 0; at < files->count; at++)
    free(files->written[at].path);
  free(files->written);
}
