// A checkpoint file: the mesh, the state of the stage under way, and a JSON header. Rows are in the
// mesh's global order, so any number of ranks can read it. docs/formats.md has the layout. All
// calls are collective.
#pragma once

#include "io/report/report.h"
#include "pipeline/mesh/monitor.h"

enum { MP_CHECKPOINT_FORMAT = 2 };

// Writes the file, adding the arrays' descriptions to `header`. An earlier file stays until the new
// one is complete.
bool mp_checkpoint_write(const char *path, json_t *header, const mp_mesh *mesh,
                         const mp_restart_arrays *stage_arrays);

// Reads and verifies the header. NULL on failure.
json_t *mp_checkpoint_read_header(const char *path);

// Whether it is of format 1, which knows neither sets nor rules.
bool mp_checkpoint_is_without_model(const json_t *header);

// Replaces the mesh's rows, fields and sets. The rest of its schema stays as read from the job's
// input.
void mp_checkpoint_read(const char *path, const json_t *header, mp_mesh *mesh);

// The number of rows, on all ranks together, of one of the stage's arrays.
int64_t mp_checkpoint_stage_array_rows(const json_t *header, int array);

// Reads some rows of a stage's array. The checksum needs the ranks to read every row once in all.
void *mp_checkpoint_read_stage_array(const char *path, const json_t *header, int array,
                                     size_t row_bytes, mp_gid first, int64_t rows);
