// A parsed and checked job file.
#pragma once

#include "pipeline/files/arrays.h"
#include "pipeline/platform/resources.h"
#include "pipeline/stages/kinds.h"

typedef struct {
  mp_setting settings; // Everything below points into these.
  mp_input_options input;
  mp_output_options output;
  mp_run_options run;
  mp_stage_list stages;
  char *text; // As it was written, with the overrides as comments.
  char *report_path, *checkpoint_path;
  char *spool_path; // NULL unless one output holds a series.
  char *path, *page_path;
  // Hashes of the stages and the output (identity.h). The input is identified by its checksum.
  uint64_t settings_hash, written_hash;
  json_t *given;
  mp_job_files files;
} mp_job;

// Collective. Reads the file, applies the KEY=VALUE overrides, and checks all that needs no mesh.
// Free the job whether or not this succeeds.
bool mp_job_read(mp_job *job, const char *path, MP_HOST const char *const *overrides,
                 int override_count);

// The same for a job that has no file, and only the keys that the overrides give.
bool mp_job_of_settings(mp_job *job, MP_HOST const char *const *overrides, int override_count);

// The same for a job that has no output, from the file `path` or else from `text`. `arrays` stand
// for the input's file, unless they are NULL.
bool mp_job_in_memory(mp_job *job, const char *text, const char *path, const mp_mesh_arrays *arrays,
                      MP_HOST const char *const *overrides, int override_count);

void mp_job_free(mp_job *job);

// Collective. Opens the input, and refuses outputs that not all ranks can write, or that would
// overwrite a file that the job reads. Close the source whether or not this succeeds.
bool mp_job_open_input(mp_job *job, mp_source *source);

// Estimates a rank's peak bytes in arrays. It is too low if a stage adds cells.
double mp_job_estimate_bytes(const mp_job *job, const mp_source *source, int64_t ranks);
