// The files of one input, listed so that no output replaces one, and so that the ranks can compare
// them. Only a few are open at a time, so there may be thousands.
#pragma once

#include "kernels/base/base.h"

#include <sys/stat.h>

typedef struct {
  char *path;
  struct stat status; // As it was when the file was listed.
  bool is_read;
} mp_input_file;

// Why files are being opened just now.
typedef enum {
  MP_FOR_MESH,
  MP_FOR_FIELD,
  MP_FOR_PROTECTION, // The job will not read them, but must not replace them either.
} mp_purpose;

enum { MP_MAX_OPEN_FILES = 16 };

typedef struct {
  mp_purpose purpose;
  mp_input_file **all, **read; // Each in the order of listing.
  int count, read_count;
  int compared_count; // How many of `read` are known to be the same on all ranks.
  void *by_path;      // A tsearch tree.
  struct {
    const mp_input_file *file;
    int descriptor, readers;
  } open[MP_MAX_OPEN_FILES];
  int next_to_close;
} mp_input_files;

// Lists a file. Fails and returns NULL if it is no readable, regular file, or if another file has
// taken its place since it was first listed.
mp_input_file *mp_input_files_add(mp_input_files *files, const char *path);

// Lists a file, if it exists, only so that no output replaces it.
void mp_input_files_protect(mp_input_files *files, const char *path);

// Reads exactly `bytes` bytes, or fails. Thread-safe.
bool mp_input_files_read(mp_input_files *files, const mp_input_file *file, int64_t address,
                         size_t bytes, void *out);

// A hash of all the file's bytes.
uint64_t mp_input_files_hash(mp_input_files *files, const mp_input_file *file);

// The first file that is read and has been written to or replaced since it was listed, or NULL.
const mp_input_file *mp_input_files_find_changed(const mp_input_files *files);

void mp_input_files_free(mp_input_files *files);

// A hash of inode, size and times: equal on all nodes, but different for a copy or after a write.
uint64_t mp_file_stamp(const struct stat *status);
