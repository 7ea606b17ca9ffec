// The nodes of a gmsh file, in either version.
#pragma once

#include "io/formats/gmsh/table.h"

typedef struct {
  mp_gmsh_table *tags, *coordinates; // NULL until a section has been read.
} mp_gmsh_nodes;

// Reads version 4.1's $Nodes.
void mp_gmsh_read_node_blocks(mp_gmsh_scanner *scanner, mp_gmsh_nodes *nodes);

// Reads version 2.2's $Nodes.
void mp_gmsh_read_node_list(mp_gmsh_scanner *scanner, mp_gmsh_nodes *nodes);

// Reads version 2.2's $ParametricNodes.
void mp_gmsh_read_parametric_nodes(mp_gmsh_scanner *scanner, mp_gmsh_nodes *nodes);

void mp_gmsh_describe_nodes(mp_source *source, const mp_gmsh_nodes *nodes);
