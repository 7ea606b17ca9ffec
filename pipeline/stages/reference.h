// The reference surface that `distance` and `project` compare with: the input, or a mesh file.
#pragma once

#include "pipeline/stages/stage.h"

// The words that a key may give in place of a path.
extern const char *const mp_reference_words[];

// Lists the reference among the files that the job reads.
void mp_reference_list_file(const mp_stage *stage, const char *name, mp_job_files *files);

// Collective. The reference, without fields. In a repeat, the input is read only once. Otherwise
// the result is `storage`, which the caller always frees.
mp_mesh *mp_reference_load(const mp_stage *stage, const char *name, mp_mesh *storage);
