// Sparing a series' later steps the stages. If a step differs from the last one that ran only in
// fields that no stage read, those are replayed on its tape (pipeline/mesh/tape.h). All calls are
// collective.
#pragma once

#include "io/source/source.h"
#include "pipeline/mesh/tape.h"

typedef struct {
  uint64_t mesh;
  MP_HOST uint64_t *fields;
  int count;
} mp_fingerprint;

typedef struct {
  mp_mesh result;  // Of the last step, in file order.
  mp_tape *tape;   // NULL if no step can be replayed.
  mp_schema input; // The fields that the tape knows.
  mp_fingerprint of_values, of_storage;
  const char *why_not; // Why the last step that was tried could not be replayed.
} mp_replay;

// Drops the last result, and records the stages on this mesh, unless it is NULL.
void mp_replay_begin(mp_replay *replay, mp_mesh *mesh);
// Takes the mesh that the stages have left, which must be in file order, whether or not they were
// recorded.
void mp_replay_end(mp_replay *replay, MP_TAKES mp_mesh *mesh);
void mp_replay_free(mp_replay *replay);

// These bring the result to a step, or return false. Each step must be offered to the first, which
// reads only the fields that the file stores anew, if it `may`. The second compares a mesh that is
// read whole.
bool mp_replay_source(mp_replay *replay, mp_source *source, bool may);
bool mp_replay_mesh(mp_replay *replay, mp_mesh *mesh);
