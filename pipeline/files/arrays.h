// A rank's part of a mesh as a caller gives it (pipeline/api/meshpipe.h), in place of a file.
#pragma once

#include "io/source/source.h"
#include "kernels/array/indices.h"

// The arrays are the caller's. With a GPU they may be on the host or on a device.
typedef struct mp_mesh_arrays {
  int64_t counts[2]; // By association.
  int64_t owned;     // The later points are ghosts.
  const mp_gid *ids[2];
  const void *points;

  int cell_type; // Of all cells, unless there are `types` and `offsets`.
  const uint8_t *types;
  const void *offsets, *corners;
  mp_number_type index_type;

  mp_schema schema;
  MP_HOST const void **field_values; // For each of the schema's fields.
  MP_HOST const uint8_t **set_marks; // For each of its sets.
  char *refusal;                     // The first fault that was seen as they were described.
} mp_mesh_arrays;

// What stands for the input's path in messages and in the report.
#define MP_ARRAYS_NAME "the given mesh"

// Refuses this rank's arrays. Returns false.
bool mp_arrays_refuse(const char *format, ...) MP_PRINTF(1);

// The same for a cell of a type that meshpipe does not know.
void mp_arrays_refuse_type(int64_t cell, int type);

// Collective. Checks all but the arrays' values, and that the ranks give the same fields and sets.
bool mp_arrays_check(const mp_mesh_arrays *arrays);

// A new schema of the fields, with the input's keys applied.
mp_schema mp_arrays_describe(const mp_input_options *input);

void mp_arrays_free(mp_mesh_arrays *arrays);
