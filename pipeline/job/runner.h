#pragma once

#include "pipeline/job/job.h"

// Collective. Reads, runs the stages, writes and reports. `start` is when the process began.
void mp_job_run(mp_job *job, bool resumes, double start);
