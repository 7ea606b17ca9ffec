// Writing a temporary file through MPI-IO, which is faster on some file systems. All ranks must
// make the same calls, even after a failure, and put equally often.
#pragma once

#include "io/config/settings.h"

typedef struct {
  bool is_collective;
  const mp_setting *hints; // A table of texts, or NULL.
} mp_io_choice;

// How output files are written. If neither member is set, MPI-IO is not used.
MP_DEFINE_PART(mp_io_choice, mp_io, MP_PART_MPI_IO, NULL)

typedef struct mp_mpi_file mp_mpi_file;

// Rank 0 only. Creates an empty file again, as hints such as striping apply only at creation.
void mp_mpi_file_recreate(const char *path, const char *label);

// NULL after a failure.
mp_mpi_file *mp_mpi_file_open(const char *path, const char *label);
void mp_mpi_file_put(mp_mpi_file *file, int64_t address, MP_HOST const void *data, size_t bytes);

// Syncs the file, reads back what this rank wrote to check it, and closes it.
void mp_mpi_file_close(MP_TAKES mp_mpi_file *file);
