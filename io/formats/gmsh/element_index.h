// The elements of version 2.2 are one list, in which each has its own type, length and group. This
// cuts the list into stretches, and notes what each holds, so that any thread can read any part.
#pragma once

#include "io/formats/gmsh/element_types.h"
#include "io/formats/gmsh/scanner.h"

// In a binary list, what the last header said of the elements after it.
typedef struct {
  int64_t type, left, tags;
} mp_gmsh_heading;

enum { MP_GMSH_CELLS, MP_GMSH_CORNERS, MP_GMSH_POINTS, MP_GMSH_COUNTS };

typedef struct {
  int64_t address, end;
  mp_gmsh_heading heading; // At its start.
  int64_t counts[MP_GMSH_COUNTS], firsts[MP_GMSH_COUNTS];
  // If its cells have one type, one group, or tags that count up, those need not be read again.
  bool has_one_type, has_one_group, counts_up;
  int64_t type, group, tag; // Of its first cell.
} mp_gmsh_stretch;

// The elements of one stretch that are in a group.
typedef struct {
  int64_t address; // The stretch's.
  int dimension;
  int64_t group, count;
} mp_gmsh_members;

// The source owns the arrays, which are in the file's order.
typedef struct {
  const mp_gmsh_encoding *encoding;
  mp_gmsh_stretch *stretches;
  mp_gmsh_members *members;
  int stretch_count, members_count;
  int64_t totals[MP_GMSH_COUNTS];
} mp_gmsh_element_index;

// Collective. Reads $Elements.
const mp_gmsh_element_index *mp_gmsh_index_elements(mp_source *source, mp_gmsh_scanner *scanner);

typedef struct {
  const mp_gmsh_type *type;
  int64_t tag, group;                // The group is 0 for none.
  int64_t nodes[MP_GMSH_MOST_NODES]; // In VTK's order.
} mp_gmsh_element;

// Goes through some elements.
typedef struct {
  const mp_gmsh_encoding *encoding;
  mp_cursor rest;
  mp_gmsh_heading heading;
  bool reads_nodes;
} mp_gmsh_walk;

// Returns false at the end, or after a failure.
bool mp_gmsh_next_element(mp_gmsh_walk *walk, mp_gmsh_element *element);
