// A job file, checked.
#pragma once

#include "io/source.h"
#include "pipeline/resources.h"
#include "pipeline/stages/stage.h"

typedef struct {
  const char *path, *report;
  bool original_ids;
} mp_output_options;

extern const mp_key mp_output_keys[];

typedef struct {
  mp_setting settings; // Everything below points into these.
  mp_input_options input;
  mp_output_options output;
  mp_run_options run;
  mp_stage_list stages;
  char *report_path;
} mp_job;

// Collective. Reads the file, applies the KEY=VALUE overrides, and checks all that needs no mesh.
// Free the job whether or not this succeeds.
bool mp_job_read(mp_job *job, const char *path, const char *const *overrides, int override_count);
void mp_job_free(mp_job *job);
