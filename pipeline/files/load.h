// From an open file to the distributed mesh.
#pragma once

#include "io/formats/input.h"
#include "pipeline/mesh/mesh.h"

// Collective. mp_source_open on all ranks. They must see the same files. Only rank 0 gets the
// tables.
bool mp_input_open(mp_source *source, const mp_input_options *options, bool wants_global_fields);

// Collective. A number that changes when any file that the source reads is written or replaced.
uint64_t mp_input_stamp(const mp_source *source);

// Collective. Each rank reads and checks an equal block of rows, straight onto the back end.
// Free the mesh whether or not this succeeds.
// `adds_original_ids` notes each row's place in the file, in fields of its own.
bool mp_mesh_load(mp_mesh *mesh, mp_source *source, bool adds_original_ids);

// Collective. These rows, in a new array on the back end.
void *mp_column_load(const mp_column *column, int64_t first, int64_t rows);
