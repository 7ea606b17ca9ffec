// One process's write access to a pending file, its own or another rank's.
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

// Opens an existing file. `label` names it in messages. Both texts must outlive the writer.
mp_writer mp_writer_open(const char *path, const char *label);

// Maps the file so that threads can write in parallel; write calls would queue on its lock. It acts
// only on a tmpfs file with all its space reserved, where no store can fail.
void mp_writer_map(mp_writer *writer);

// Writes at a byte address. Thread-safe.
void mp_writer_put(const mp_writer *writer, int64_t address, const void *data, size_t bytes);

// Returns once this process's bytes are on the disk.
void mp_writer_close(mp_writer *writer);

// Makes a file end at `end`, and reserves disk space from `first` on, so that later writes cannot
// run out.
bool mp_file_reserve(const char *path, const char *label, int64_t first, int64_t end);
