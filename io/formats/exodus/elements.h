// Exodus's element types: their spellings, node orders and side numbers.
#pragma once

#include "kernels/mesh/side_nodes.h"

typedef struct {
  int type, length; // The length is below the block's width if some nodes are left out.
  const int *order; // Each VTK node's place in the file; or NULL if the orders agree.
  bool is_shell;
  int side_count;
  int8_t sides[6]; // Exodus's sides 1, 2 and so on, as in side_nodes.h.
} mp_exodus_element;

// The element of a block, in a file of so many coordinates. Its type is 0 if it is unknown.
mp_exodus_element mp_exodus_identify(const char *spelling, int64_t width, int axes);

// Whether every Exodus reader takes this spelling for that type of cell.
bool mp_exodus_is_spelling_of(const char *spelling, int type);

// The usual spelling of a type; or NULL if Exodus lacks it. A shell or beam has a front and a back.
char *mp_exodus_spell(int type, bool has_own_faces);

// Exodus's number for a side, or 0 if the element has none for it.
int mp_exodus_side_number(const mp_exodus_element *element, int side);
