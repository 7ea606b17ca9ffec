// What the report says of a mesh. All calls are collective.
#pragma once

#include "io/report/report.h"
#include "pipeline/mesh/mesh.h"

// Adds what a page shows: the fields and the ranks' shares.
void mp_mesh_summarize(const mp_mesh *mesh, json_t *entry);

// Adds the quality, which takes long enough to be a step in the log.
void mp_mesh_summarize_quality(const mp_mesh *mesh, json_t *entry);
