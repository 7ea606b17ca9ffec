// An HDF5 output file as a list of arrays, of which each rank holds some runs of rows.
//
// Rank 0 lays out the file through HDF5 and reserves its space. Every rank then writes its rows at
// their addresses, but for the ends that share a page (file_pages.h). Collective MPI-IO is no
// faster, and on a full disk it hangs or loses data without an error.
#pragma once

#include "io/file/atomic_file.h"
#include "io/hdf5/create.h"
#include "pipeline/parallel/distribution.h"

typedef struct {
  int array;
  int64_t first, rows;
  const void *values; // On the back end.
  bool is_owned;
} mp_array_run;

typedef struct {
  mp_array_spec *arrays;
  mp_array_run *runs;
  int array_count, run_count;
} mp_array_file;

// Adds an empty array, and takes its name. Returns its place.
int mp_array_file_declare(mp_array_file *file, mp_array_spec spec);

// Lengthens an array by `total` rows, of which this rank has `rows` from `first` on.
void mp_array_file_append(mp_array_file *file, int64_t total, mp_array_run run);

// Collective. Writes the file, deflated at `level` unless that is 0, and adds it to rank 0's batch
// as a synced draft.
void mp_array_file_write(const mp_array_file *file, mp_file_spec spec, int level,
                         mp_atomic_batch *batch);

void mp_array_file_free(mp_array_file *file);
