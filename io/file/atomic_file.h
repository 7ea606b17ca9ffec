// Files that appear under their names only once they are whole, and together.
#pragma once

#include "kernels/base/base.h"

// A pending file has a temporary name, in the folder of its final one. If the final name is a
// symbolic link, the file replaces the link's target.
typedef struct {
  char *final_path, *path;
} mp_atomic_file;

// Creates an empty pending file. Discard it or add it to a batch, even if this fails.
bool mp_atomic_file_create(mp_atomic_file *pending, const char *final_path);

// Reserves disk space for the file's present length, so that later writes cannot run out.
bool mp_atomic_file_reserve(const mp_atomic_file *pending);

void mp_atomic_file_discard(MP_TAKES mp_atomic_file *pending);

// Pending files that are committed together, such as a mesh and its report.
typedef struct {
  mp_atomic_file *pending_files;
  int count;
} mp_atomic_batch;

// Ignores a zeroed `pending`.
void mp_atomic_batch_add(mp_atomic_batch *batch, MP_TAKES mp_atomic_file pending);

// Writes the text to a new pending file, syncs it, and adds it to the batch.
bool mp_atomic_batch_add_text(mp_atomic_batch *batch, const char *final_path, const char *text);

// Renames the files into place, or deletes them if anything has failed. The files that they replace
// are kept under hidden names until mp_atomic_files_settle.
bool mp_atomic_batch_commit(MP_TAKES mp_atomic_batch *batch);

// Makes all commits final. If anything has failed, it restores the replaced files instead; a batch
// that replaced none stays.
void mp_atomic_files_settle(void);

// While another rank's pending file is watched, mp_atomic_files_abandon deletes it here too.
void mp_atomic_file_watch(char *path, bool is_watched);

// Deletes the temporary files that a killed process left for this path.
void mp_atomic_files_remove_stale(const char *final_path);

// The rest is for a program that is about to end, and is safe in a signal handler.

// Returns true if files are being renamed just now. The signal is then raised again afterwards.
bool mp_atomic_files_defer_signal(int signal_number);

// Removes all temporary files, and undoes the commits that are not settled.
void mp_atomic_files_abandon(void);
