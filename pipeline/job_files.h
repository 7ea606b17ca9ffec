// The files that a job will write, checked before it starts. Only rank 0 looks at the disk.
#pragma once

#include "pipeline/save.h"

typedef struct {
  char *path;
  const char *what;
  const void *writer;
} mp_written_file;

typedef struct {
  mp_written_file *written;
  int count;
  bool has_original_ids;
} mp_job_files;

// Refuses an output that cannot be written, or that would replace another `writer`'s.
void mp_job_files_add_output(mp_job_files *files, const mp_output_options *output,
                             const void *writer);

void mp_job_files_add_other(mp_job_files *files, const char *path, const char *what);

// Refuses a file that a stage reads unless it is there or an earlier stage writes it.
void mp_job_files_add_reference(const mp_job_files *files, const char *path,
                                const mp_setting *where);

// Refuses the job if it would overwrite this file.
void mp_job_files_protect(const mp_job_files *files, const char *path, const char *what);

void mp_job_files_free(mp_job_files *files);
