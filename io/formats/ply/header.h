// A PLY file's header declares elements, which are tables, and their properties, which are columns.
#pragma once

#include "io/source/source.h"
#include "io/text/cursor.h"

enum { MP_PLY_MOST_ELEMENTS = 64, MP_PLY_MOST_PROPERTIES = 2048 };

typedef struct {
  char *name;
  mp_number_type type;
  bool is_list;
  mp_number_type length_type;
  char *set_note; // If it marks a set; see MP_SET_NOTE.
} mp_ply_property;

typedef struct {
  char *name;
  int64_t rows;
  int64_t address; // Of its line in the header.
  mp_ply_property *properties;
  int property_count;
} mp_ply_element;

typedef struct {
  mp_text_file file; // Its start is past the header.
  bool is_text, is_swapped;
  mp_ply_element elements[MP_PLY_MOST_ELEMENTS];
  int element_count;
} mp_ply_header;

// The source owns the result, which is NULL after a failure.
const mp_ply_header *mp_ply_read_header(mp_source *source);

// Its place, or -1.
int mp_ply_find_property(const mp_ply_element *element, const char *name, bool is_list);

// The first specification's name for a type; NULL for integers of 64 bits, which it lacks.
const char *mp_ply_type_name(mp_number_type type);

// Properties that are the components of one field.
typedef struct {
  const char *field, *role;
  int components;
  const char *properties[4];
} mp_ply_convention;

// One with no field ends them.
extern const mp_ply_convention mp_ply_conventions[];
