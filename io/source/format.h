// What a mesh format supplies. io/formats/formats.h lists them.
#pragma once

#include "io/hdf5/h5.h"
#include "io/source/source.h"
#include "kernels/base/status.h"

// The keys of [output] that only some formats take.
enum {
  MP_TAKES_PARTITIONS = 1,
  MP_TAKES_COMPRESSION = 2,
  MP_TAKES_POLYDATA = 4,
  MP_TAKES_LAYOUT = 8,
  MP_TAKES_ASCII = 16,
  MP_TAKES_VERSION = 32,
};

typedef struct {
  const char *name;
  bool is_hdf5;

  // Whether the input is of this format. `file` is open if it is an HDF5 file, and negative if not.
  // NULL for a format that is only written.
  bool (*probe)(const mp_input_options *options, hid_t file);

  // Adds the file's time series to the source, calls mp_source_choose_step, and adds that step's
  // columns. Every file that the input names goes into the pool, so that no output replaces it.
  void (*describe)(mp_source *source, hid_t file);

  // The rest is for a format that is written too.
  const char *suffixes[5];
  unsigned output_keys;
  bool holds_series;
  bool marks_sets; // It has no sets of its own, so its writer is given a field for each.
  const char *missing_package;          // The library that this build lacks for it, or NULL.
  char *(*companion)(const char *path); // The second file of an output. May be NULL.
} mp_mesh_format;

// Fails, with the package's name, if this build lacks the format's library.
static inline bool mp_format_is_built(const mp_mesh_format *format, const char *path) {
  return !format->missing_package ||
         mp_fail(MP_BAD_INPUT, "%s: this build has no %s; install %s, and build meshpipe again",
                 path, format->name, format->missing_package);
}
