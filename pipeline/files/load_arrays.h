// From a caller's arrays to the distributed mesh. The rows stay on the ranks that give them.
#pragma once

#include "pipeline/files/arrays.h"
#include "pipeline/mesh/lineage.h"

// Collective. Loads the arrays of `input`, which mp_arrays_check has passed. With a `lineage`, it
// lists the given rows there, and adds the original ids. Free the mesh whether or not it succeeds.
bool mp_mesh_load_arrays(mp_mesh *mesh, const mp_input_options *input, bool adds_original_ids,
                         mp_lineage *lineage);
