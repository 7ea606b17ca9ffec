// Files that appear under their names only once they are whole, and together.
#pragma once

#include "kernels/base.h"

// A draft is a file under a temporary name, in the folder where it will end. Through a symbolic
// link, it replaces the target.
typedef struct {
  char *final_path, *path;
} mp_draft;

bool mp_draft_create(mp_draft *draft, const char *final_path);

// Takes disk space for the draft's whole present length, so that later writes cannot run out.
bool mp_draft_reserve(const mp_draft *draft);

// Removes and frees it.
void mp_draft_discard(mp_draft *draft);

// Drafts that belong together, such as a mesh and its report.
typedef struct {
  mp_draft *drafts;
  int count;
} mp_draft_batch;

// Takes the draft, which may be empty.
void mp_draft_batch_add(mp_draft_batch *batch, mp_draft draft);

// Adds a draft that holds this text, synced.
bool mp_draft_batch_add_text(mp_draft_batch *batch, const char *final_path, const char *text);

// Renames the drafts into place, or removes them if anything has failed. Frees the batch either
// way. The files that they replace are kept under hidden names until the next call.
bool mp_draft_batch_publish(mp_draft_batch *batch);

// Makes all that was published final. If anything has failed, it brings back the files that were
// replaced instead; a batch that replaced none stays.
void mp_published_files_settle(void);

// While another rank's draft is watched, this one removes it too if it is told to end.
void mp_draft_watch(char *path, bool is_watched);

// Removes what a process that was killed left of its drafts for this file.
void mp_drafts_remove_stale(const char *final_path);

// Makes the signals that end a job remove its drafts and undo what it published, and makes a file
// size limit an ordinary error.
void mp_drafts_handle_signals(void);
