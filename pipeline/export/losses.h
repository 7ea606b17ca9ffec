// Saying what a format cannot hold, so that nothing is dropped in silence.
#pragma once

#include "pipeline/export/groups.h"

// What a file holds, beyond points and cells.
typedef struct {
  bool sets[MP_NODE_SET + 1]; // By kind.
  bool set_ids, boundary_types, time;
  const bool *fields, *global_fields; // For each of the mesh's; NULL for none.
  int integer_bits;                   // Up to which their integers are exact, if that is below 64.
  const bool *some_sets;              // In place of `sets`: for each of the model's.
} mp_holdings;

// Collective. Warns of all else that the mesh has.
void mp_model_warn_of_losses(mp_model *model, const mp_holdings *held);

// Collective. Warns of the cells that are in no group, and refuses the mesh if any of those have
// its own dimension. If the file `holds_sides`, the facets of a set are not lost, and get no
// warning.
void mp_model_check_left_cells(const mp_model *model, const mp_cell_groups *groups,
                               bool holds_sides);
