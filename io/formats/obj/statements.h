// The lines of an OBJ file, as streams of values.
#pragma once

#include "io/text/lines.h"

enum { MP_OBJ_COORDINATES, MP_OBJ_COLOURS, MP_OBJ_TYPES, MP_OBJ_LENGTHS, MP_OBJ_CORNERS };

// What a file may have beside its points and cells.
enum {
  MP_OBJ_HAS_COLOURS = 1,
  MP_OBJ_HAS_OPACITIES = 2,
  MP_OBJ_HAS_NORMALS = 4,
  MP_OBJ_HAS_TEXTURES = 8,
  MP_OBJ_HAS_FREE_FORMS = 16,
};

typedef struct {
  int64_t points;   // Known once the lines are counted.
  unsigned *extras; // Counting raises the flags of those that this rank meets.
} mp_obj_context;

// Each line of "o", "g" or "usemtl" gets a note.
mp_line_parser mp_obj_parse_line;

// Whether the line begins with a keyword of the format.
bool mp_obj_is_statement(mp_cursor line);
