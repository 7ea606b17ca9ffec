// What the report says of a mesh. All calls are collective.
#pragma once

#include "io/report.h"
#include "pipeline/mesh.h"

// Adds what a page shows: the fields, the ranks' shares and the quality.
void mp_mesh_survey(const mp_mesh *mesh, json_t *entry);
