// The XDMF format, versions 2 and 3.
#pragma once

#include "io/source/source.h"

typedef struct {
  const char *name, *alias;
  int mixed_id; // In a Mixed stream; 0 if it has none.
  int type;     // An mp_cell_type.
  int corners;  // 0 if each topology or cell gives its own number.
} mp_xdmf_cell_kind;

extern const mp_xdmf_cell_kind mp_xdmf_cell_kinds[]; // Ends with a NULL name.
