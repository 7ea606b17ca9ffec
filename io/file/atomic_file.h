// Files that appear under their names only once they are whole, and together.
#pragma once

#include "kernels/base/base.h"

// A draft is a file under a temporary name, in the folder where it will end. Through a symbolic
// link, it replaces the target.
typedef struct {
  char *final_path, *path;
} mp_atomic_file;

bool mp_atomic_file_create(mp_atomic_file *pending, const char *final_path);

// Takes disk space for the draft's whole present length, so that later writes cannot run out.
bool mp_atomic_file_reserve(const mp_atomic_file *pending);

// Removes and frees it.
void mp_atomic_file_discard(mp_atomic_file *pending);

// Drafts that belong together, such as a mesh and its report.
typedef struct {
  mp_atomic_file *pending_files;
  int count;
} mp_atomic_batch;

// Takes the draft, which may be empty.
void mp_atomic_batch_add(mp_atomic_batch *batch, mp_atomic_file pending);

// Adds a draft that holds this text, synced.
bool mp_atomic_batch_add_text(mp_atomic_batch *batch, const char *final_path, const char *text);

// Renames the drafts into place, or removes them if anything has failed. Frees the batch either
// way. The files that they replace are kept under hidden names until the next call.
bool mp_atomic_batch_commit(mp_atomic_batch *batch);

// Makes all that was published final. If anything has failed, it brings back the files that were
// replaced instead; a batch that replaced none stays.
void mp_atomic_files_settle(void);

// While another rank's draft is watched, this one removes it too if it is told to end.
void mp_atomic_file_watch(char *path, bool is_watched);

// Removes what a process that was killed left of its drafts for this file.
void mp_atomic_files_remove_stale(const char *final_path);

// The rest is for a program that is about to end, and is safe in a signal handler.

// Returns true if files are being renamed just now. The signal is then raised again afterwards.
bool mp_atomic_files_defer_signal(int signal_number);

// Removes all temporary files, and undoes the commits that are not settled.
void mp_atomic_files_abandon(void);
