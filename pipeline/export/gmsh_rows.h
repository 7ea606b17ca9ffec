// The numbers of a gmsh file, as text or binary: those of headers, and the rows of the mesh.
#pragma once

#include "pipeline/export/gmsh_layout.h"
#include "pipeline/files/record_file.h"

typedef struct {
  mp_record_file file;
  mp_gmsh_layout layout;
  bool is_text, is_version_2;
} mp_gmsh_output;

// A header's numbers, by their types in a binary file. In text each ends with `after`.
void mp_gmsh_put_int(mp_gmsh_output *output, int64_t value, char after);
void mp_gmsh_put_size(mp_gmsh_output *output, int64_t value, char after);
void mp_gmsh_put_point(mp_gmsh_output *output, mp_vec point);

// These add the rows of all ranks. The output must stay where it is until it is written.
void mp_gmsh_add_nodes(mp_gmsh_output *output);
void mp_gmsh_add_elements(mp_gmsh_output *output, const mp_gmsh_element_block *block);

// Adds a field's values at a block's elements, or with NULL at the nodes.
void mp_gmsh_add_values(mp_gmsh_output *output, mp_stored_field field,
                        const mp_gmsh_element_block *block);
