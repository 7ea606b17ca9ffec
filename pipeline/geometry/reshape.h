// What every operation does that moves vertices or changes cells, so that the model keeps its
// meaning: totals are restored, normals recomputed, and periodic sides and the sets' measures
// checked. All calls are collective.
#pragma once

#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/totals.h"

// Which way an operation treats the mesh's outline.
typedef enum {
  MP_OUTLINE_STAYS,
  MP_OUTLINE_MOVES_TIED, // Declared sides match by construction.
  MP_OUTLINE_SPLITS,     // Its shape stays.
  MP_OUTLINE_CHANGES,
  MP_OUTLINE_IS_MOVED // As the user says, so sets may change their measures.
} mp_outline_fate;

typedef struct {
  mp_outline_fate fate;
  mp_totals totals;
  int matching_axes;              // Where nothing is declared.
  MP_HOST mp_set_extent *extents; // NULL unless they may change and should not.
} mp_reshape;

mp_reshape mp_reshape_begin(const mp_mesh *mesh, mp_outline_fate fate);
void mp_reshape_end(mp_mesh *mesh, MP_TAKES mp_reshape reshape, const char *operation);
