// What a checkpoint must share with the job that resumes it: the settings that shape the result,
// the input, and the meshes that stages compare with. All calls are collective.
#pragma once

#include "io/report/report.h"
#include "pipeline/files/job_files.h"

typedef struct {
  uint64_t settings;   // A hash that leaves out reports, pages, defaults and `given`.
  uint64_t as_written; // The hash of all keys that the job gives, by which version 0.1.0 knew it.
  uint64_t input;      // The checksum of the mesh as it was read.

  // Some defaults depend on the mesh. These two map such keys, by their dotted names, to the value
  // that the job gives, and to the default that a stage has met; "" if it has met several.
  const json_t *given;
  json_t *defaults;

  const mp_job_files *files;
  json_t *references; // Checksums by the name of the stage, of the meshes that are settled so far.
} mp_job_identity;

// Not collective.
void mp_identity_note_default(mp_job_identity *identity, const char *key, const char *value);

// Adds it to a checkpoint's header. `stage` is the job's stage that is under way, from 1.
void mp_identity_store(mp_job_identity *identity, int64_t stage, json_t *header);

// Refuses the checkpoint at `path` unless its header is of this job, and takes over what it knows.
void mp_identity_check(mp_job_identity *identity, const json_t *header, const char *path);

void mp_identity_free(mp_job_identity *identity);
