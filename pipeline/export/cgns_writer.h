// What the parts of the CGNS writer share. It writes one base with one unstructured zone.
#pragma once

#include "io/formats/cgns/conventions.h"
#include "pipeline/export/cgns_file.h"
#include "pipeline/export/groups.h"
#include "pipeline/export/spelling.h"

typedef struct {
  mp_model model;
  mp_cell_groups groups;     // One for each section; those of the zone's dimension come first.
  mp_gid cells;              // Of that dimension.
  mp_number_type index_type; // Of all that numbers points or elements.
  mp_cgns_file file;
  int base, zone;                 // Nodes of the file.
  MP_HOST int *sections;          // Likewise, for each group.
  MP_HOST const char **set_names; // For each of the model's sets.
} mp_cgns_writer;

// Not collective. Names that CGNS and HDF5 can hold. `taken` lists the writer's own; NULL ends it.
mp_name_space mp_cgns_name_space(const char *const *taken);

// Not collective. As mp_name_space_spell.
const char *mp_cgns_spell(mp_name_space *space, const char *name, const char *what);

// Not collective. Says which set the node holds, with all that CGNS has no place for.
void mp_cgns_add_set_note(mp_cgns_writer *w, int node, const mp_set *set);

// Boundary conditions with their families, and subregions.
void mp_cgns_write_sets(mp_cgns_writer *w);

// Solutions and the time. Flags the fields that are written.
void mp_cgns_write_fields(mp_cgns_writer *w, MP_HOST bool *is_written);
