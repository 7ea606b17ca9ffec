// Files that appear under their name only once they are whole.
#pragma once

#include "kernels/base.h"

// A draft is a file under a temporary name, in the folder where it will end. Through a symbolic
// link, it replaces the target.
typedef struct {
  char *final_path, *path;
} mp_draft;

// Fails the run, and returns false.
bool mp_fail_to_write(const char *label, const char *reason);

bool mp_draft_create(mp_draft *draft, const char *final_path);

// The same, filled with text and synced.
bool mp_draft_create_text(mp_draft *draft, const char *final_path, const char *text);

// Takes disk space for the draft's whole present length, so that later writes cannot run out.
bool mp_draft_reserve(const mp_draft *draft);

// Renames the draft into place, or removes it if anything has failed. Frees it either way.
bool mp_draft_finish(mp_draft *draft);
void mp_draft_discard(mp_draft *draft);

// While another rank's draft is watched, this one removes it too if it is told to end.
void mp_draft_watch(char *path, bool is_watched);

// Removes what a process that was killed left of its drafts for this file.
void mp_drafts_remove_stale(const char *final_path);

// Makes the signals that end a job remove its drafts, and a file size limit an ordinary error.
void mp_drafts_handle_signals(void);

// One process's access to a draft, its own or another rank's.
typedef struct {
  int descriptor;
  const char *label;
  char *mapping; // Of the whole file, or NULL.
  size_t mapped_bytes;
} mp_writer;

mp_writer mp_writer_open(const char *path, const char *label);

// Lets threads write side by side, which the lock on a file keeps write calls from. It acts only on
// a file in memory with all its space reserved, where no store to it can fail.
void mp_writer_map(mp_writer *writer);

void mp_writer_put(const mp_writer *writer, int64_t address, const void *data, size_t bytes);

// Returns once this process's bytes are on the disk.
void mp_writer_close(mp_writer *writer);
