// What a checkpoint must share with the job that resumes it: the settings that shape the result,
// the input, and the meshes that stages compare with. All calls are collective.
#pragma once

#include "io/report/report.h"
#include "pipeline/files/job_files.h"

typedef struct {
  uint64_t settings;   // A hash that leaves out report paths, default values and `given`.
  uint64_t as_written; // A hash of all keys that the job gives, for checkpoints of version 0.1.0.
  uint64_t input;      // The checksum of the mesh as it was read.
  uint64_t model;      // A hash of its sets, rules and periodicity; 0 if it has none.

  // For the keys whose default depends on the mesh, by dotted name: the value that the job gives,
  // and the default that a stage has used ("" if it has used several).
  const json_t *given;
  json_t *defaults;

  const mp_job_files *files;
  json_t *references; // By stage name, the checksums of the reference meshes that exist so far.
} mp_job_identity;

// Records the default that a stage found for a key. Not collective.
void mp_identity_note_default(mp_job_identity *identity, const char *key, const char *value);

// Adds the identity to a checkpoint's header. `stage` is the top-level stage under way, from 1.
void mp_identity_store(mp_job_identity *identity, int64_t stage, json_t *header);

// Refuses the checkpoint at `path` unless it is of this job. Adopts its defaults and references.
void mp_identity_check(mp_job_identity *identity, const json_t *header, const char *path);

void mp_identity_free(mp_job_identity *identity);
