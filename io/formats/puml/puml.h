// SeisSol's PUML: tets, with a group for each and a code for each of their faces. The faces are
// numbered as in mp_solids.
#pragma once

#include "io/source/sets.h"
#include "kernels/base/host.h"

#include <inttypes.h>

#define MP_PUML_PACKING "boundary-format"

enum { MP_PUML_FACES = 4 };

// How /boundary holds the codes of a tet, with that of its first face in the lowest bits.
typedef struct {
  const char *name;
  int bits;    // Of a code.
  int columns; // Values for each tet.
} mp_puml_packing;

enum { MP_PUML_I32, MP_PUML_I64, MP_PUML_I32X4, MP_PUML_PACKINGS };
extern const mp_puml_packing mp_puml_packings[MP_PUML_PACKINGS];

// The attribute of /group or /boundary in which meshpipe keeps the name of a value's set.
static inline char *mp_puml_note_name(int64_t id) {
  return mp_format(MP_SET_NOTE "_%" PRId64, id);
}
