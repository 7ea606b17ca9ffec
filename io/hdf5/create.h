// Creating an HDF5 file whose large arrays are filled later, without HDF5, by any ranks.
#pragma once

#include "io/hdf5/h5.h"

typedef struct {
  char *name; // Its whole path in the file.
  const char *role;
  mp_number_type type;
  int64_t rows;
  int components;
  const char *note_name, *note; // One more text attribute, or NULL.
} mp_array_spec;

static inline size_t mp_array_row_bytes(const mp_array_spec *array) {
  return (size_t)array->components * mp_number_bytes(array->type);
}

typedef struct {
  const mp_array_spec *arrays;
  int array_count;
  // Writes all but those arrays: the groups that they go in, attributes and small datasets.
  bool (*write_rest)(hid_t file, const void *context);
  const void *context;
  const char *label; // For messages.
} mp_file_spec;

// Creates the file with contiguous, unwritten arrays, and gives the byte address of each.
bool mp_h5_create_empty(const char *path, const mp_file_spec *spec, int64_t *addresses);

// To compress such a file, the ranks deflate its chunks into a scratch file, and one rank copies
// them into a new HDF5 file. Chunks are numbered through all the arrays.
typedef struct {
  const char *path;   // Of the scratch file.
  int64_t page_bytes; // Each chunk starts a page of it, so that a page has one writer.
  int level;
  uint64_t *sizes; // For each chunk; 0 if deflating did not shrink it, and it is stored as it was.
} mp_deflated_chunks;

int64_t mp_h5_count_chunks(const mp_file_spec *spec);

// Deflates every `step`th chunk of each array, from `first` on. Their bytes count as progress.
void mp_h5_deflate_chunks(const char *plain_path, const mp_file_spec *spec,
                          const int64_t *addresses, int first, int step,
                          const mp_deflated_chunks *deflated);

// Creates the compressed file from the scratch file, once all chunks and their sizes are there.
bool mp_h5_create_deflated(const char *path, const mp_file_spec *spec,
                           const mp_deflated_chunks *deflated);

// The rest makes a file of any layout.

// Creation properties without timestamps, which would make equal meshes give unequal files.
hid_t mp_h5_timeless_properties(hid_t property_class);

hid_t mp_h5_create_file(const char *path);

// Fails the run unless the file `is_written` and closes.
bool mp_h5_close_file(hid_t file, const char *label, bool is_written);

// Creates a contiguous dataset that is left unwritten, and gives its byte address.
hid_t mp_h5_reserve(hid_t group, const char *name, hid_t type, int rank, const hsize_t *extents,
                    int64_t *address);

hid_t mp_h5_create_group(hid_t parent, const char *name);

// Creates and fills a dataset.
bool mp_h5_write_small(hid_t group, const char *name, int64_t rows, int components, hid_t type,
                       const void *values);
