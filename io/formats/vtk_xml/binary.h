// A binary array: a header with its size, or the sizes of its compressed blocks, and then the data.
#pragma once

#include "io/formats/vtk_xml/codecs.h"
#include "io/formats/vtk_xml/stream.h"

typedef struct {
  bool is_big_endian;
  int count_bytes; // Of each number in a header.
  mp_vtk_compressor compressor;
} mp_vtk_layout;

// Checks the header against the stream's room. NULL on failure.
const mp_dataset *mp_vtk_binary_dataset(const char *label, mp_vtk_stream stream,
                                        mp_vtk_layout layout, mp_number_type type);
