// gmsh's views: $NodeData and $ElementData. A section holds one step of one field, or a part of it,
// in rows that start with the tag of a node or element.
#pragma once

#include "io/formats/gmsh/scanner.h"

typedef struct {
  mp_association association;
  char *name;
  double time; // NaN if it gives none.
  int64_t step, components;
  int64_t position, rows, stride;
} mp_gmsh_data;

typedef struct {
  mp_gmsh_data *sections;
  int count;
} mp_gmsh_views;

// Reads a section's header, and passes over its rows. The source owns the name.
void mp_gmsh_read_data(mp_source *source, mp_gmsh_scanner *scanner, mp_association association,
                       mp_gmsh_views *views);

// Collective. Chooses the step, and adds its fields. `other_tags` are those of the elements that
// became no cells.
void mp_gmsh_describe_views(mp_source *source, const mp_gmsh_encoding *encoding,
                            const mp_gmsh_views *views, const mp_dataset *other_tags);
