// What MED's reader and writer share.
#pragma once

#include "kernels/mesh/cell_types.h"

#define MP_MED_NO_PROFILE "MED_NO_PROFILE_INTERNAL"

// A dataset beside a family's group names, which MED's own programs pass over: a JSON list of the
// family's sets, each with its "sides".
#define MP_MED_SET_NOTES "meshpipe_sets"

// An attribute that holds a field's role. MED's own programs pass over it too.
#define MP_MED_ROLE_NOTE "meshpipe_role"

enum { MP_MED_GROUP_NAME_BYTES = 80, MP_MED_MOST_NODES = 27, MP_MED_TYPES = 21 };

typedef struct {
  const char *name;
  int code; // MED's number for it.
  mp_cell_type type;
  int nodes;                        // 0 for polygons, which have any number.
  uint8_t order[MP_MED_MOST_NODES]; // Where MED has each of VTK's nodes.
} mp_med_type;

// By code, which is the order in which MED counts cells.
extern const mp_med_type mp_med_types[MP_MED_TYPES];
