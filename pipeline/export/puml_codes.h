// PUML's boundary codes, found from the facet sets as they are at the write.
#pragma once

#include "pipeline/export/groups.h"

// The model owns the arrays.
typedef struct {
  int64_t *faces; // Ascending: four times a tet's row among this rank's, plus its side.
  uint32_t *codes;
  int64_t count;
} mp_coded_faces;

// Collective. `tets` has one group at most, and NULL ends the `sets`. A face gets the lowest code
// of the sets that have its side, or else the lowest of those that have the other side: SeisSol
// needs a fault's code in both of its tets.
mp_coded_faces mp_model_code_faces(mp_model *model, const mp_cell_groups *tets,
                                   const mp_set *const *sets, const int64_t *codes);
