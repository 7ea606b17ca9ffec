// The elements of version 4.1, which lie in a block for each entity and type.
#pragma once

#include "io/formats/gmsh/element_types.h"
#include "io/formats/gmsh/entities.h"
#include "io/formats/gmsh/groups.h"

typedef struct {
  const mp_gmsh_type *type;
  mp_gmsh_entity entity; // Only its tag, until the blocks are described.
  int64_t position, rows;
  int64_t first_cell, end_cell; // The same, if its elements become no cells.
} mp_gmsh_block;

typedef struct {
  mp_gmsh_block *blocks;
  int count;
} mp_gmsh_blocks;

// Reads the headers of $Elements.
void mp_gmsh_read_element_blocks(mp_gmsh_scanner *scanner, mp_gmsh_blocks *all);

// Adds the cells and the sets. The blocks must last as long as the source. Returns the tags of the
// elements that become no cells.
const mp_dataset *mp_gmsh_describe_blocks(mp_source *source, const mp_gmsh_encoding *encoding,
                                          const mp_gmsh_blocks *all, mp_gmsh_entities *entities,
                                          mp_gmsh_groups *groups);
