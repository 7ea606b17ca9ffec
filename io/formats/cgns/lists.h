// The elements of MIXED, NGON and NFACE sections, as lists of numbers of varying length. Before
// version 4 a file has no offsets, and an NGON or NFACE list starts with its length.
#pragma once

#include "io/formats/cgns/zone.h"

typedef struct {
  int64_t start, length;
} mp_cgns_span;

// A MIXED element's code lies just before its span.
typedef struct {
  mp_cgns_span *spans;
  int64_t *values;
} mp_cgns_lists;

#define MP_CGNS_LISTS_SCRATCH __attribute__((cleanup(mp_cgns_lists_free)))
void mp_cgns_lists_free(mp_cgns_lists *lists);

// Collective. Finds the section's offsets, or scans it for marks.
void mp_cgns_index_lists(mp_source *source, mp_cgns_section *section);

// Reads `count` lists, where `first` counts from 0 in the section. Thread-safe.
mp_cgns_lists mp_cgns_read_lists(const mp_cgns_section *section, int64_t first, int64_t count);

// The NGON faces with these numbers, whatever their signs. `where` is for messages. Thread-safe.
mp_cgns_lists mp_cgns_read_faces(const mp_cgns_zone *zone, const int64_t *numbers, int64_t count,
                                 const char *where);
