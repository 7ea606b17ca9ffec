// Small conveniences over HDF5, shared by the readers and the writer.
#pragma once

#include "kernels/mesh/schema.h"

#include <hdf5.h>

typedef struct {
  H5E_auto2_t report;
  void *data;
} mp_h5_error_handler;

// Makes HDF5 keep its errors for mp_h5_reason, and print none. Returns the handler that it had.
// A thread-safe HDF5 has one for each thread.
mp_h5_error_handler mp_h5_catch_errors(void);
void mp_h5_restore_errors(mp_h5_error_handler handler);

// Closes any HDF5 handle when its variable leaves scope.
#define MP_H5_SCRATCH __attribute__((cleanup(mp_h5_close_variable)))
void mp_h5_close_variable(const hid_t *handle);

// HDF5's message for its last error. The next error overwrites it.
const char *mp_h5_reason(void);

hid_t mp_h5_native_type(mp_number_type type);

// Opens a file for this process alone, or fails with the reason.
hid_t mp_h5_open(const char *path);

// Whether the file has HDF5's signature.
bool mp_h5_recognise(const char *path);

bool mp_h5_has(hid_t group, const char *name);
bool mp_h5_is_group(hid_t group, const char *name);

typedef struct {
  char **names;
  int count;
} mp_h5_names;

// The names of a group's members, in alphabetical order.
mp_h5_names mp_h5_list(hid_t group);

// As mp_h5_list, but in order of creation if the file records that.
mp_h5_names mp_h5_list_as_created(hid_t group);

mp_h5_names mp_h5_list_attributes(hid_t object);
void mp_h5_names_free(mp_h5_names *names);

// A string attribute of any of HDF5's kinds; NULL if there is none.
char *mp_h5_read_text(hid_t object, const char *attribute);

// The `count` strings of a dataset or attribute, each allocated on its own. NULL on failure.
char **mp_h5_read_texts(hid_t dataset_or_attribute, int64_t count);

// A fixed-length ASCII attribute with no NUL: the only kind that every VTK reads.
bool mp_h5_write_text(hid_t object, const char *attribute, const char *text);
