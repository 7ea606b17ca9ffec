// Where the steps of a series wait until the last is there, and the output can be laid out. It is a
// file beside the output, which outlives a job that has a checkpoint. An array that equals the
// last step's is not stored again. All calls are collective, except the look-ups.
#pragma once

#include "io/report/report.h"
#include "pipeline/files/array_file.h"
#include "pipeline/files/global_history.h"

typedef struct mp_spool {
  char *path;
  const char *label;   // The output's path.
  int64_t step, steps; // The step that is being written, and their number.
  json_t *directory;   // All that a checkpoint needs.
  mp_global_history globals;
  int descriptor;
  MP_HOST void **allocations; // The readers and texts that the output's arrays borrow.
  int allocation_count;
} mp_spool;

// Creates the file; or with the `directory` from a checkpoint, goes on in it.
mp_spool mp_spool_open(const char *path, const char *label, int64_t steps, json_t *directory);
void mp_spool_close(mp_spool *spool, bool keeps_file);

static inline bool mp_spool_is_at_last(const mp_spool *spool) {
  return spool->step == spool->steps - 1;
}

// The step's time, or else its number.
double mp_spool_time_of(const mp_spool *spool, const mp_schema *schema);

// Stores a step's arrays. Returns its entry in the directory, to which the writer may add.
json_t *mp_spool_add(mp_spool *spool, const mp_array_file *file, double time);
json_t *mp_spool_entry(const mp_spool *spool, int64_t step);

// The number of distinct arrays in all steps so far.
int mp_spool_count_arrays(const mp_spool *spool);

// The index of the array with this name and number of components, or -1.
int mp_spool_find_array(const mp_spool *spool, const mp_array_spec *spec);

// An empty array, with a type that holds every step's values. The caller owns its name, and the
// spool its other texts.
mp_array_spec mp_spool_describe_array(mp_spool *spool, int array);

typedef struct {
  int64_t address; // -1 if the step has no such array.
  int64_t rows;
  int64_t step; // The first step that had these values.
  mp_number_type type;
} mp_spooled;

mp_spooled mp_spool_find(const mp_spool *spool, int64_t step, int array);

// Appends those rows to an array of the output; or rows with no value, if there is no address.
void mp_spool_append_to(mp_spool *spool, mp_spooled rows, mp_array_file *file, int array);

// For a writer that lays the spool out as the output itself: reserves and records the length that
// rank 0 has given the file.
void mp_spool_adopt_length(mp_spool *spool);

// For such a writer, after the last step: makes the spool a pending file of rank 0's batch.
void mp_spool_hand_over(const mp_spool *spool, mp_atomic_batch *batch);
