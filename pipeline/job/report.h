// The entries of a report that describe the whole run. Both calls are collective.
#pragma once

#include "pipeline/platform/resources.h"
#include "pipeline/restart/restart.h"

// Logs what runs, and returns a new report that says so.
json_t *mp_job_begin_report(const mp_resources *resources);

// Adds the memory, the missed limit, the warnings and the seconds since `start`. Returns those.
double mp_job_end_report(json_t *report, const mp_restart *restart, double start);
