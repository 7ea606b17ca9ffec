// What the reader and the writer of CGNS share.
#pragma once

#include "kernels/mesh/cell_types.h"

enum { MP_CGNS_LONGEST_NAME = 32 };

// The codes of sections whose elements differ in length.
enum { MP_CGNS_MIXED = 20, MP_CGNS_NGON = 22, MP_CGNS_NFACE = 23 };

typedef struct {
  const char *name;
  int type, length;
  const int *order; // VTK's node k is the file's order[k]. NULL if they agree.
} mp_cgns_element;

// NULL for a code that is no element of a fixed length, or one that meshpipe has no type for.
const mp_cgns_element *mp_cgns_element_of(int64_t code);

// 0 for a cell type that CGNS has no fixed element for.
int mp_cgns_code_of(int type);

// meshpipe keeps what CGNS has no node for in nodes that other programs pass over. A set's is a
// descriptor called MP_SET_NOTE.

// A descriptor of the base. With it, only sections with notes are sets.
#define MP_CGNS_WRITER_NOTE "meshpipe"

// A descriptor that lists the fields that a node's arrays are the components of, in JSON.
#define MP_CGNS_FIELDS_NOTE "meshpipe_fields"

// User data of a section below the zone's dimension: its cell fields.
#define MP_CGNS_SECTION_VALUES "meshpipe_values"

// User data of a BC: an array of this name too, with the sides that each of the zone's last
// elements has in the set.
#define MP_CGNS_SIDES "meshpipe_sides"
