// Writing the mesh. Each rank writes its own rows, and a file gets its name only once complete.
#pragma once

#include "io/report/report.h"
#include "pipeline/files/output_options.h"

// Collective. Adds the files to rank 0's batch, for the caller to commit. Adds the path and the
// checksum to `metrics`, unless that is NULL.
bool mp_mesh_save(const mp_mesh *mesh, const mp_output_options *output, json_t *metrics,
                  mp_atomic_batch *pending_files);
