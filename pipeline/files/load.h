// From an open file to the distributed mesh.
#pragma once

#include "io/formats/input.h"
#include "pipeline/mesh/mesh.h"

// Collective. Opens a source, which all ranks must see alike. Only rank 0 gets the global fields.
bool mp_input_open(mp_source *source, const mp_input_options *options, bool wants_global_fields);

// Collective. A number that changes when any file that the source reads is written or replaced.
uint64_t mp_input_stamp(const mp_source *source);

// Collective. Each rank reads and checks an equal share of the rows. `adds_original_ids` adds
// fields that hold each row's number in the file. Free the mesh whether or not this succeeds.
bool mp_mesh_load(mp_mesh *mesh, mp_source *source, bool adds_original_ids);

// Collective. Once the copies of rows have merged: gives the fields the rules that they have in
// `given`, drops the temporary ones, and replaces the cell types that only an input may have.
void mp_mesh_finish_loading(mp_mesh *mesh, const mp_schema *given);

// Refuses the cell that mp_mesh_lay_out_cells has returned.
void mp_mesh_refuse_misfit(const mp_mesh *mesh, const int32_t *lengths, mp_lid cell,
                           const char *where);

// Collective. Reads a range of rows into a new array.
void *mp_column_load(const mp_column *column, int64_t first, int64_t rows);
