// Writing a draft through MPI-IO, for the file systems that are faster so. All calls are
// collective, even after a failure, and all ranks must put equally often.
#pragma once

#include "io/config/settings.h"

typedef struct {
  bool is_collective;
  const mp_setting *hints; // A table of texts, or NULL.
} mp_io_choice;

// Output files follow it. With neither part set, they are written without MPI-IO.
MP_DEFINE_PART(mp_io_choice, mp_io, MP_PART_MPI_IO, NULL)

typedef struct mp_mpi_file mp_mpi_file;

// Gives a new, empty draft what hints can only set at creation, such as its striping. Rank 0 only.
void mp_mpi_file_recreate(const char *path, const char *label);

// NULL after a failure.
mp_mpi_file *mp_mpi_file_open(const char *path, const char *label);
void mp_mpi_file_put(mp_mpi_file *file, int64_t address, const void *data, size_t bytes);
void mp_mpi_file_close(mp_mpi_file *file);
