// The files that a job will write, and the meshes that its stages will read, checked before it
// starts. Only rank 0 looks at the disk, except in the calls that say they are collective.
#pragma once

#include "io/formats/input.h"
#include "io/source/source.h"
#include "pipeline/files/save.h"

typedef struct {
  char *path;
  const char *what;
  const void *writer; // NULL unless a stage writes it.
  int stage;          // The top-level stage that is or contains the writer, from 1.
  bool is_written_by_all_ranks;
  bool exists;
  struct stat status; // If it exists.
} mp_written_file;

// A mesh file that a stage compares with.
typedef struct {
  const char *path;
  const mp_setting *stage;
  int writing_stage; // The top-level stage that writes it first, from 1; or 0 if none does.
  bool gives_fields; // Not only its shape counts.
  uint64_t stamp;    // If none does: its mp_input_stamp when the job began.
} mp_reference_file;

static inline mp_input_options mp_reference_file_options(const mp_reference_file *reference) {
  const mp_input_options whole = mp_input_defaults(reference->path);
  return reference->gives_fields ? whole : mp_input_without_fields(whole);
}

typedef struct {
  MP_HOST mp_written_file *written; // Only on rank 0.
  MP_HOST mp_reference_file *references;
  int count, reference_count;
  int stage;     // The top-level stage whose files are being listed, from 1.
  int64_t steps; // That the job runs on.
  bool has_original_ids;
} mp_job_files;

// Lists an output's files. Refuses one that cannot be written, or would replace another writer's.
void mp_job_files_add_output(mp_job_files *files, const mp_output_options *output,
                             const void *writer);

// The path may be NULL.
void mp_job_files_add_other(mp_job_files *files, const char *path, const char *what);

// Lists a mesh that a stage reads. Refuses it unless it exists or an earlier stage writes it.
void mp_job_files_add_reference(mp_job_files *files, const char *path, const mp_setting *stage);

// Refuses the job if it would overwrite this file. `what` names the file in the message.
void mp_job_files_protect(const mp_job_files *files, const char *path, const char *what);

// Protects all files of a source. `what` names its main file, and `what_else` the others.
void mp_job_files_protect_source(const mp_job_files *files, const mp_source *source,
                                 const char *what, const char *what_else);

// Collective, once all files are listed. Checks that every rank sees the outputs' folders, and
// opens and protects the meshes that stages compare with.
void mp_job_files_check(mp_job_files *files);

void mp_job_files_free(mp_job_files *files);
