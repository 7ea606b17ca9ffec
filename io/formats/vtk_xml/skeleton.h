// The tags of a VTK XML file without the text between them, which may be gigabytes of arrays.
#pragma once

#include "io/source/source.h"
#include "io/text/cursor.h"

// A tag. Only one that starts an element has a text.
typedef struct {
  int64_t address;
  int64_t text_start, text_end; // Without its leading blanks.
  bool starts_element;
  bool has_split_text; // A comment or an element lies within its text.
} mp_vtk_tag;

typedef struct {
  char *xml; // A line for each tag.
  int xml_bytes;
  mp_vtk_tag *tags;
  int tag_count;
  int64_t appended_start; // Where the offsets of appended arrays count from; 0 if there are none.
} mp_vtk_skeleton;

// Collective. Leaves out comments, processing instructions and any DOCTYPE, so that a parser has
// nothing to load. Stops at the appended data, which is not XML.
mp_vtk_skeleton mp_vtk_skeleton_read(const mp_io_comm *comm, const mp_text_file *file);
void mp_vtk_skeleton_free(mp_vtk_skeleton *skeleton);
