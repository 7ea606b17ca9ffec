// gmsh's element types, as far as meshpipe has them.
#pragma once

#include "kernels/mesh/cell_types.h"

enum { MP_GMSH_MOST_NODES = 27 };

typedef struct {
  int number; // gmsh's.
  int cell_type;
  int dimension, nodes;
  const uint8_t *places; // Of each of gmsh's nodes, in VTK's order.
} mp_gmsh_type;

// NULL if meshpipe has no such type.
const mp_gmsh_type *mp_gmsh_type_of_number(int64_t number);

// NULL if gmsh has no such type.
const mp_gmsh_type *mp_gmsh_type_of_cell(int cell_type);

// Why a type that meshpipe lacks is refused, and what to do.
char *mp_gmsh_explain_other_type(int64_t number);
