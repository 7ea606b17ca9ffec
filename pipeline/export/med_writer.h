// The parts of MED's writer. Calls are collective.
#pragma once

#include "io/formats/med/med.h"
#include "pipeline/export/groups.h"
#include "pipeline/export/med_file.h"

enum { MP_MED_NAME_BYTES = 64, MP_MED_NO_STEP = -1 };

typedef struct {
  mp_model model;
  mp_cell_groups groups; // One for each type.
  const char *name;      // The mesh's.
  mp_med_file file;
} mp_med_writer;

// NULL if MED has no such cell.
const mp_med_type *mp_med_type_of(const mp_cell_class *class);

// The family of each own row is `numbers[row_to_key[row]]`.
typedef struct {
  const int32_t *row_to_key, *numbers; // The model owns them. NULL if there are no such sets.
} mp_med_families;

// Adds /FAS, and gives the families by association.
void mp_med_add_families(mp_med_writer *writer, mp_med_families families[2]);

// Adds /CHA. `is_held` has a flag for each of the mesh's fields; it adds those whose flag is down,
// and raises it. Returns whether it added any.
bool mp_med_add_fields(mp_med_writer *writer, bool *is_held);
