// The surface that `distance` and `project` compare with. Calls that take a mesh are collective.
#pragma once

#include "pipeline/stages/stage.h"

// What a key that names it may hold besides a path.
extern const char *const mp_reference_words[];

// Lists it among the files that the job reads.
void mp_reference_list_file(const mp_stage *stage, const char *name, mp_job_files *files);

// Reads it, with no fields. Free the mesh whether or not this succeeds.
void mp_reference_load(const mp_stage *stage, const char *name, mp_mesh *reference);
