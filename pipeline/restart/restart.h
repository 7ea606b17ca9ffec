// Tracking how far a job is, writing checkpoints, and resuming from one. All calls are collective.
#pragma once

#include "pipeline/restart/checkpoint.h"
#include "pipeline/restart/identity.h"

typedef struct {
  const char *checkpoint_path;
  double checkpoint_seconds; // NaN for none.
  mp_job_identity identity;

  json_t *frames;           // A stack: the position in the job's stages and in each active repeat.
  const char *stage_name;   // As in "stage.2.stages.1".
  char *first_violation;    // The message of the first limit violation.
  json_t *earlier_warnings; // Of the runs that this one resumes.
  double last_checkpoint;
  json_t *series; // If the job runs on every step: what a checkpoint must keep of those before.
  struct mp_spool
      *spool;    // Of that series, if any. A checkpoint seals it, and makes it worth keeping.
  bool traces;   // Stages then record their convergence, even if that takes time.
  json_t *trace; // The current stage's convergence.

  json_t *saved;            // The resumed checkpoint's header, until the next stage begins.
  bool is_returning;        // The job is still skipping ahead to the checkpoint's stage.
  json_t *unmeasured_input; // The report's entry, if the first stage is to add the measures.
} mp_restart;

// Warns if there is a checkpoint, which this run will replace.
void mp_restart_start_afresh(const mp_restart *restart);

// Replaces the input by the checkpoint's mesh, if there is a checkpoint. Returns the report's
// `resumed_from`.
json_t *mp_restart_resume(mp_restart *restart, mp_mesh *mesh);

bool mp_restart_has_checkpoint(const mp_restart *restart);

// The `series` of the checkpoint, or NULL if there is none. Refuses one of a single step.
json_t *mp_restart_read_series(const mp_restart *restart);

// Whether a checkpoint is due, by the clock or after a signal.
bool mp_restart_is_due(const mp_restart *restart);

// Writes a checkpoint if one is due, for a step whose stages may not run.
void mp_restart_save_before_stages(mp_restart *restart, const mp_mesh *mesh);

// Frees the restart, and removes the checkpoint if the job is done.
void mp_restart_end(mp_restart *restart, bool is_done);

// Enters a list of stages, and returns the index of the stage to begin with. When resuming, it adds
// the saved report entries to `entries`.
int mp_restart_enter(mp_restart *restart, int64_t round, json_t *entries);
void mp_restart_leave(mp_restart *restart);

// Records that a stage begins, and writes a checkpoint if one is due.
void mp_restart_begin_stage(mp_restart *restart, int stage, const char *name, const mp_mesh *mesh);

// The round that a repeat begins with: 1, unless it is being resumed.
int64_t mp_restart_first_round(const mp_restart *restart);

// The rounds of the repeats under way, outermost first, as in "2.1"; or NULL.
char *mp_restart_rounds(const mp_restart *restart);

// A monitor that writes checkpoints and serves the state of the resumed one. Not collective.
mp_monitor mp_restart_monitor(mp_restart *restart);

// Whether there is a checkpoint at `path` that knows no sets.
bool mp_restart_is_without_sets(const char *path);
