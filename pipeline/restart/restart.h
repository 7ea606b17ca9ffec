// Where a job has got to, and stopping and going on from there. All calls are collective.
#pragma once

#include "pipeline/restart/checkpoint.h"
#include "pipeline/restart/identity.h"

typedef struct {
  const char *checkpoint_path;
  double checkpoint_seconds; // NaN for none.
  mp_job_identity identity;

  json_t *frames;         // For the job's list of stages and each repeat under way: how far it is.
  const char *stage_name; // As in "stage.2.stages.1".
  char *first_violation;  // The message of the first limit that was missed.
  json_t *earlier_warnings; // Of the runs that this one resumes.
  double last_checkpoint;
  bool traces;   // Stages then note how they converge, even if that takes time.
  json_t *trace; // The present stage's.

  // From the checkpoint that is resumed, until the job has got back there.
  json_t *saved; // Its header.
  bool is_returning;
} mp_restart;

// Warns if there is a checkpoint.
void mp_restart_start_afresh(const mp_restart *restart);

// Replaces the input by the checkpoint's mesh, if there is a checkpoint. Returns the report's
// `resumed_from`.
json_t *mp_restart_resume(mp_restart *restart, mp_mesh *mesh);

// Removes the checkpoint if the job is done.
void mp_restart_end(mp_restart *restart, bool is_done);

// A list of stages calls these round its run. The first returns the stage to begin with, and gives
// `entries` the report's entries so far. A repeat first asks which round to begin with.
int mp_restart_enter(mp_restart *restart, int64_t round, json_t *entries);
void mp_restart_begin_stage(mp_restart *restart, int stage, const char *name, const mp_mesh *mesh);
void mp_restart_leave(mp_restart *restart);
int64_t mp_restart_first_round(const mp_restart *restart);

// The rounds of the repeats under way, outermost first, as in "2.1"; or NULL. For free().
char *mp_restart_rounds(const mp_restart *restart);

// The monitor that writes checkpoints and gives back the one that is resumed. Not collective.
mp_monitor mp_restart_monitor(mp_restart *restart);
