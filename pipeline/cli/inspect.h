// The commands that change nothing. All calls are collective.
#pragma once

#include "pipeline/job/job.h"

// Reads a mesh onto the CPU. Free the source and the mesh whether or not this succeeds.
bool mp_load_for_inspection(const mp_input_options *input, mp_source *source, mp_mesh *mesh);

// Reads a mesh, and prints what it holds.
void mp_print_info(const mp_input_options *input);
void mp_print_info_as_json(const mp_input_options *input);

// Checks the input's header against the job, and prints the plan for so many ranks.
void mp_print_plan(mp_job *job, int64_t ranks);
