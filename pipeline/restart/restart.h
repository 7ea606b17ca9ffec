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

// What a stage needs to go on, besides the mesh as it then stands.
typedef struct {
  // Variables that hold rows of doubles for the vertices of the mesh's partition, own and ghost.
  int count, components;
  double **variables[2];

  // Or a function that lists any arrays, and adds any numbers to the header.
  void (*list)(const void *context, mp_restart_arrays *stage_arrays, json_t *header);
  const void *context;
} mp_restart_state;

// Returns the iterations that a checkpoint has made of this stage, and then fills the variables.
// A stage with other arrays reads them first, if there are any iterations.
int64_t mp_restart_saved_iterations(const mp_restart *restart);
int64_t mp_restart_restore(mp_restart *restart, const mp_mesh *mesh, const mp_restart_state *state);

// Shows progress towards `total` unless that is 0, and writes a checkpoint if one is due. Returns
// false if the job must stop, as after any failure.
bool mp_restart_poll(mp_restart *restart, const mp_mesh *mesh, const mp_restart_state *state,
                     int64_t done, int64_t total);

// Notes one point of the present stage's convergence. Not collective.
void mp_restart_trace(mp_restart *restart, const char *what, int64_t iteration, double value);

// How many sweeps over the mesh are worth one pause.
int64_t mp_sweeps_between_pauses(const mp_mesh *mesh);
