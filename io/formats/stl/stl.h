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

// These return the triangles' coordinates, nine for each, or NULL after a failure.
const mp_dataset *mp_stl_open_binary(mp_text_file file, uint32_t triangles);
// Collective. It adds the named solids as blocks.
const mp_dataset *mp_stl_open_text(mp_source *source, mp_text_file file);
