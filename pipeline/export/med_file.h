// A MED file as a list of HDF5 objects, which rank 0 creates, and whose arrays all ranks then fill.
// Every rank must add the same objects, each after its parent.
#pragma once

#include "kernels/mesh/schema.h"
#include "pipeline/files/record_file.h"

typedef struct mp_med_object mp_med_object;

typedef struct {
  const char *path;
  mp_record_file records;
  MP_HOST mp_med_object *objects;
  int count;
} mp_med_file;

// Returns the group's path, which the file owns. `parent` is "" for the root.
const char *mp_med_add_group(mp_med_file *file, const char *parent, const char *name);

// An array of `runs` runs, each of `rows` values on all ranks together. The caller must then add
// one section to `records` for each run.
void mp_med_add_array(mp_med_file *file, const char *parent, const char *name, mp_number_type type,
                      int64_t rows, int runs);

// A small dataset of `rows` rows of `width` bytes.
void mp_med_add_bytes(mp_med_file *file, const char *parent, const char *name, MP_TAKES char *bytes,
                      int64_t rows, int width);

// These give the last object an attribute. Its name must last.
void mp_med_set_integer(mp_med_file *file, const char *name, int64_t value);
void mp_med_set_text(mp_med_file *file, const char *name, const char *text);

// Adds the group of a step, which is -1 for what has no time.
const char *mp_med_add_step(mp_med_file *file, const char *parent, int step, double time);

// Collective.
void mp_med_file_write(MP_TAKES mp_med_file *file, mp_atomic_batch *batch);
