// A checkpoint file: the mesh as a stage found it, what that stage has made of it so far, and a
// JSON header. It holds rows in the mesh's order and no partition, so any ranks can read it.
// docs/formats.md has the layout. All calls are collective.
#pragma once

#include "io/report/report.h"
#include "pipeline/mesh/monitor.h"

enum { MP_CHECKPOINT_FORMAT = 1 };

// Adds the format and the arrays' descriptions to the header. An earlier file stays until the new
// one is whole.
bool mp_checkpoint_write(const char *path, json_t *header, const mp_mesh *mesh,
                         const mp_restart_arrays *stage_arrays);

// NULL after a refusal.
json_t *mp_checkpoint_read_header(const char *path);

// Replaces the mesh's rows and fields. What else its schema holds comes from the job's input.
void mp_checkpoint_read(const char *path, const json_t *header, mp_mesh *mesh);

// The stage's arrays: how many rows one has, and some of them. The ranks must read all between
// them.
int64_t mp_checkpoint_stage_array_rows(const json_t *header, int array);
void *mp_checkpoint_read_stage_array(const char *path, const json_t *header, int array,
                                     size_t row_bytes, mp_gid first, int64_t rows);
