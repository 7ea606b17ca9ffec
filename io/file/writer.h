// One process's access to a draft, its own or another rank's.
#pragma once

#include "kernels/base/base.h"

typedef struct {
  int descriptor;
  const char *path, *label;
  char *mapping; // Of the whole file, or NULL.
  size_t mapped_bytes;
} mp_writer;

// Fails the run, and returns false.
bool mp_fail_to_write(const char *label, const char *reason);

// Borrows both texts.
mp_writer mp_writer_open(const char *path, const char *label);

// Lets threads write side by side, which the lock on a file keeps write calls from. It acts only on
// a file in memory with all its space reserved, where no store to it can fail.
void mp_writer_map(mp_writer *writer);

void mp_writer_put(const mp_writer *writer, int64_t address, const void *data, size_t bytes);

// Returns once this process's bytes are on the disk.
void mp_writer_close(mp_writer *writer);
