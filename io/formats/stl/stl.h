// STL gives each triangle its own three points, so they are welded once they are read.
#pragma once

#include "io/source/source.h"
#include "io/text/cursor.h"

// A binary file is a title, a uint32 count, and for each triangle a normal and three points in
// float32, then two attribute bytes.
enum {
  MP_STL_TITLE_BYTES = 80,
  MP_STL_HEADER_BYTES = MP_STL_TITLE_BYTES + 4,
  MP_STL_TRIANGLE_BYTES = 50,
};

// As mp_cursor_load, for some triangles of a binary file.
static inline char *mp_stl_load_triangles(mp_cursor *records, const mp_text_file *file,
                                          int64_t first, int64_t end) {
  return mp_cursor_load(records, file, MP_STL_HEADER_BYTES + first * MP_STL_TRIANGLE_BYTES,
                        MP_STL_HEADER_BYTES + end * MP_STL_TRIANGLE_BYTES);
}

// Collective. Adds the points and cells of a binary file whose size has been checked.
void mp_stl_add_triangles(mp_source *source, mp_text_file file, int64_t triangles);

// Collective. Checks a binary file, and adds its triangles. Some copies of a point may be left.
void mp_stl_describe_binary(mp_source *source, mp_text_file file, int64_t triangles);

// Collective. Adds a text file's triangles, each with its own points, and its named solids.
void mp_stl_describe_text(mp_source *source, mp_text_file file);
