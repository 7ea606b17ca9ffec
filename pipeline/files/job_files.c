#include "pipeline/files/job_files.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"
#include "pipeline/files/load.h"
#include "pipeline/files/shared_files.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>
#include <unistd.h>

static void refuse_to_overwrite(const mp_written_file *file, const char *overwritten) {
  mp_fail(MP_BAD_INPUT, "%s: the %s would overwrite the %s; give it another name", file->path,
          file->what, overwritten);
}

// Lists a file. Refuses it if another writer has its path, or the same output does, whose files
// begin at `first_own`. A writer may overwrite its own file of an earlier round.
static void add_file(mp_job_files *files, mp_written_file file, int first_own) {
  if (!file.path)
    return;
  for (int at = 0; at < files->count && files->written[at].writer != file.writer; at++)
    if (!mp_failed() && mp_paths_coincide(file.path, files->written[at].path))
      refuse_to_overwrite(&file, files->written[at].what);
  for (int at = first_own; at < files->count; at++)
    if (!mp_failed() && mp_paths_coincide(file.path, files->written[at].path))
      refuse_to_overwrite(&file, files->written[at].what);
  file.stage = files->stage;
  file.exists = stat(file.path, &file.status) == 0;
  *MP_APPEND(files->written, files->count) = file;
}

void mp_job_files_add_output(mp_job_files *files, const mp_output_options *output,
                             const void *writer) {
  files->has_original_ids |= output->original_ids;
  if (mp_rank() != 0 || mp_failed())
    return;
  char *companion = mp_output_companion(output->path);
  const mp_written_file parts[] = {{mp_text_copy(output->path),
                                    writer ? "write stage's output" : "output", writer,
                                    .is_written_by_all_ranks = !companion},
                                   {companion, writer ? "write stage's data" : "output's data",
                                    writer, .is_written_by_all_ranks = true},
                                   {mp_text_copy(output->report), "report", .writer = writer},
                                   {mp_text_copy(output->page), "page", .writer = writer}};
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
    add_file(files, (mp_written_file){mp_text_copy(path), what, .is_written_by_all_ranks = true},
             0);
}

void mp_job_files_add_reference(mp_job_files *files, const char *path, const mp_setting *stage) {
  mp_reference_file *reference = MP_APPEND(files->references, files->reference_count);
  *reference = (mp_reference_file){.path = path, .stage = stage};
  for (int at = 0; at < files->count && reference->writing_stage == 0; at++)
    if (files->written[at].writer && mp_paths_coincide(files->written[at].path, path))
      reference->writing_stage = files->written[at].stage;
  if (mp_rank() == 0 && reference->writing_stage == 0 && access(path, R_OK) != 0)
    mp_setting_refuse(stage, "cannot read %s; name a mesh file, or \"input\"", path);
}

static void protect(const mp_job_files *files, const struct stat *status, const char *what) {
  for (const mp_written_file *file = files->written; file < files->written + files->count; file++)
    if (file->exists && file->status.st_dev == status->st_dev &&
        file->status.st_ino == status->st_ino)
      refuse_to_overwrite(file, what);
}

void mp_job_files_protect(const mp_job_files *files, const char *path, const char *what) {
  struct stat status;
  if (files->count > 0 && stat(path, &status) == 0)
    protect(files, &status, what);
}

void mp_job_files_protect_source(const mp_job_files *files, const mp_source *source,
                                 const char *what, const char *what_else) {
  const mp_input_files *listed = &source->pool.files;
  for (int at = 0; files->count > 0 && at < listed->count; at++)
    protect(files, &listed->all[at]->status, at == 0 ? what : what_else);
}

// A new list of one file in each folder that all ranks write to. It is empty except on rank 0.
static const char **list_shared_folders(const mp_job_files *files, int *count) {
  const char **paths = NULL;
  char **folders = NULL;
  int folder_count = 0;
  for (const mp_written_file *file = files->written; file < files->written + files->count; file++) {
    MP_HOST_SCRATCH char *target = mp_path_follow_links(file->path);
    MP_HOST_SCRATCH char *folder = mp_path_beside(target, ".");
    bool is_new = file->is_written_by_all_ranks;
    for (int at = 0; is_new && at < folder_count; at++)
      is_new = strcmp(folders[at], folder) != 0;
    if (is_new) {
      *MP_APPEND(folders, folder_count) = mp_text_copy(folder);
      *MP_APPEND(paths, *count) = file->path;
    }
  }
  for (int at = 0; at < folder_count; at++)
    free(folders[at]);
  free(folders);
  return paths;
}

static void check_reference(const mp_job_files *files, mp_reference_file *reference) {
  mp_comm_broadcast(&reference->writing_stage, sizeof reference->writing_stage);
  if (reference->writing_stage > 0 || mp_failed())
    return;
  const mp_input_options options = mp_reference_file_options(reference);
  mp_source source;
  mp_input_open(&source, &options, false);
  reference->stamp = mp_input_stamp(&source);
  mp_job_files_protect_source(files, &source, "mesh that a stage compares with",
                              "data of a mesh that a stage compares with");
  mp_source_close(&source);
}

void mp_job_files_check(mp_job_files *files) {
  int count = 0;
  MP_HOST_SCRATCH const char **paths = mp_ranks() > 1 ? list_shared_folders(files, &count) : NULL;
  mp_comm_broadcast(&count, sizeof count);
  for (int at = 0; at < count && mp_agree(); at++)
    mp_check_folder_is_shared(paths ? paths[at] : NULL);
  for (int at = 0; at < files->reference_count; at++)
    check_reference(files, &files->references[at]);
}

void mp_job_files_free(mp_job_files *files) {
  for (int at = 0; at < files->count; at++)
    free(files->written[at].path);
  free(files->written);
  free(files->references);
}
