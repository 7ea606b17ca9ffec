#pragma once

#include "pipeline/job/job.h"

// Collective. Runs a job on every step of its input. Files for single steps are committed as they
// are made; one for all steps goes into the batch.
void mp_job_run_series(mp_job *job, bool resumes, mp_restart *restart, json_t *report,
                       mp_atomic_batch *pending_files);
