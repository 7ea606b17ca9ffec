// The zones of the base that is read, and the parts of the reader. The source owns everything.
#pragma once

#include "io/formats/cgns/conventions.h"
#include "io/formats/cgns/tree.h"

// The elements of one section, whose numbers run from `first`.
typedef struct {
  mp_cgns_node *node;
  int64_t code, first, count;
  const mp_dataset *connectivity;
  // Where elements of varying length start: the file's offsets, or else marks from a scan.
  const mp_dataset *offsets;
  const int64_t *marks;

  int64_t row; // Its first in the source; -1 for faces that only serve to describe polyhedra.
  // Its highest dimension. `top_count` elements have that, and they lie in [top_begin, top_end).
  int dimension;
  int64_t top_count, top_begin, top_end;
} mp_cgns_section;

typedef struct {
  mp_source *source;
  mp_cgns_node *base, *node;
  bool is_structured;
  int axes, dimension; // An unstructured zone has one axis.
  int64_t sizes[3];    // Points along each axis; 1 past the last.
  int64_t first_point, points;
  int64_t first_row, rows;   // Among the source's cells.
  mp_cgns_section *sections; // In the order of their numbers.
  int section_count;
} mp_cgns_zone;

// Whether the section holds cells of its zone, as against only faces or edges.
static inline bool mp_cgns_has_cells(const mp_cgns_zone *zone, const mp_cgns_section *section) {
  return section->row >= 0 && section->dimension == zone->dimension;
}

// sections.c

void mp_cgns_add_sections(mp_cgns_zone *zone, int base_dimension);

// The section that holds the element of this number, or NULL.
const mp_cgns_section *mp_cgns_find_section(const mp_cgns_zone *zone, int64_t number);

// Fails because `where` holds the code of an element that is not read.
bool mp_cgns_refuse_code(const char *where, int64_t code);

// varied_cells.c

// Collective. Appends the cells of a MIXED, NGON or NFACE section, and finds their dimension.
void mp_cgns_add_varied_cells(const mp_cgns_zone *zone, mp_cgns_section *section);

// Collective. Appends the NGON faces with these numbers as cells.
void mp_cgns_add_faces(const mp_cgns_zone *zone, const mp_dataset *numbers);

// patches.c

// Appends the zone's blocks and the sets of its sections, BCs and subregions. Collective.
void mp_cgns_add_sets(const mp_cgns_zone *zone, bool is_only_zone);

// connections.c

void mp_cgns_join_zones(const mp_cgns_zone *zones, int count);

// solutions.c

// Chooses the step.
void mp_cgns_add_times(mp_source *source, mp_cgns_node *base);

// The chosen step's GridCoordinates.
mp_cgns_node *mp_cgns_find_grid(const mp_cgns_zone *zone);

// A child of a grid or solution, with a value for each point or cell, without any rind.
const mp_dataset *mp_cgns_open_values(const mp_cgns_zone *zone, mp_cgns_node *parent,
                                      mp_cgns_node *array, mp_association association);
void mp_cgns_add_fields(const mp_cgns_zone *zone);
