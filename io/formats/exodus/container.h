// A netCDF file that is being described. The library reads its header and its texts. It is not
// thread-safe, so the numbers are datasets over the file's bytes, or over HDF5 for netCDF-4, and
// these outlive it. After a failure every call finds nothing.
#pragma once

#include "io/formats/exodus/classic.h"
#include "io/hdf5/dataset.h"

typedef struct {
  mp_dataset_pool *pool;
  const mp_input_file *file;
  int id;                   // Negative unless it is open.
  hid_t hdf5;               // Negative for a classic file.
  mp_classic_layout layout; // Of a classic file.
} mp_netcdf;

// Close it even if this fails.
mp_netcdf mp_netcdf_open(mp_dataset_pool *pool, const char *path);
void mp_netcdf_close(mp_netcdf *netcdf);

// A dimension's length, or 0 if there is no such dimension.
int64_t mp_netcdf_length(const mp_netcdf *netcdf, const char *dimension);

// As mp_netcdf_length, for a count of things that are looped over. Fails if the file is too small
// for them.
int mp_netcdf_count(const mp_netcdf *netcdf, const char *dimension);

bool mp_netcdf_has(const mp_netcdf *netcdf, const char *variable);

// A variable of numbers. Fails and returns NULL if there is none.
const mp_dataset *mp_netcdf_array(const mp_netcdf *netcdf, const char *variable);

// As mp_netcdf_array, for one entry of its first axis, such as a time step.
const mp_dataset *mp_netcdf_entry(const mp_netcdf *netcdf, const char *variable, int64_t entry);

// All `count` values of a small variable, as MP_INT64 or MP_FLOAT64. NULL on failure.
void *mp_netcdf_read(const mp_netcdf *netcdf, const char *variable, int count, mp_number_type as);

// A text attribute without its trailing blanks, or "" if there is none.
char *mp_netcdf_attribute(const mp_netcdf *netcdf, const char *variable, const char *attribute);

// One row of a table of texts without its trailing blanks, or "" if there is none.
char *mp_netcdf_text(const mp_netcdf *netcdf, const char *variable, int row);
