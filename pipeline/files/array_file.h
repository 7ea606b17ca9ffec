// An HDF5 output file as a list of arrays, of which each rank holds some runs of rows.
//
// Rank 0 lays out the file through HDF5 and reserves its space. Every rank then writes its rows at
// their addresses, except for partial pages (file_pages.h).
#pragma once

#include "io/file/atomic_file.h"
#include "io/hdf5/create.h"
#include "pipeline/files/file_pages.h"

typedef struct {
  int array;
  int64_t first, rows;
  const void *values;
  bool is_owned;       // mp_array_file_free frees the values.
  mp_byte_maker *make; // If given, the values are its source, on the host.
} mp_array_run;

typedef struct {
  MP_HOST mp_array_spec *arrays;
  MP_HOST mp_array_run *runs;
  int array_count, run_count;
} mp_array_file;

// Adds an empty array, and returns its index.
int mp_array_file_declare(mp_array_file *file, MP_TAKES mp_array_spec spec);

// Lengthens an array by `total` rows. `run` is this rank's share, and `run.first` counts from the
// first new row.
void mp_array_file_append(mp_array_file *file, int64_t total, mp_array_run run);

// Collective. The same for all ranks' rows in rank order.
void mp_array_file_append_shares(mp_array_file *file, int array, int64_t rows, const void *values,
                                 bool is_owned);

// Collective. Writes and syncs a temporary file, deflated at `level` unless that is 0, and adds it
// to rank 0's batch.
void mp_array_file_write(const mp_array_file *file, mp_file_spec spec, int level,
                         mp_atomic_batch *batch);

// Collective. Writes the arrays into a file that is laid out already, but not those whose address
// is -1.
void mp_array_file_store(const mp_array_file *file, MP_HOST const int64_t *addresses,
                         const char *path, const char *label);
void mp_array_file_free(mp_array_file *file);
