// What a mesh format supplies. io/formats/formats.h lists them.
#pragma once

#include "io/hdf5/h5.h"
#include "io/source/source.h"

typedef struct {
  const char *name;
  bool is_hdf5;

  // Whether the input is of this format. `file` is open if it is an HDF5 file, and negative if not.
  bool (*probe)(const mp_input_options *options, hid_t file);

  // Adds the file's time series to the source, calls mp_source_choose_step, and adds that step's
  // columns. Every file that the input names goes into the pool, so that no output replaces it.
  void (*describe)(mp_source *source, hid_t file);

  // The rest is for a format that is written too.
  const char *suffixes[2];
  bool writes_partitions;
  char *(*companion)(const char *path); // The second file of an output. May be NULL.
} mp_mesh_format;
