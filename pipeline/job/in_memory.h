// Running a job whose result stays in memory.
#pragma once

#include "pipeline/job/job.h"
#include "pipeline/mesh/part.h"

// Collective. Runs a job from mp_job_in_memory on the resources that the context has, and returns
// its report. `result` holds the mesh if the run succeeds or only misses a limit; free it in any
// case. `given` is the schema of the job's arrays, whose global fields move into the result.
json_t *mp_job_run_in_memory(mp_job *job, const mp_resources *resources, mp_schema *given,
                             bool draws_maps, double start, mp_mesh_part *result);
