// What the VTKHDF reader's files share: one UnstructuredGrid or PolyData, at one time step.
#pragma once

#include "io/formats/vtkhdf/vtkhdf.h"
#include "io/hdf5/dataset.h"

typedef struct {
  mp_source *source;
  hid_t root;
  hid_t steps; // Negative if the block has no time.
  int64_t step, step_count;
  // The step's rows: how many, where they start in the file's arrays, and where in the source.
  int64_t rows[2], first_stored[2], first_in_source[2]; // By mp_association.
} mp_vtkhdf_block;

// Refuses a count that is negative, or that takes the sum to MP_ABSURD_COUNT.
bool mp_vtkhdf_check_count(const mp_dataset *dataset, int64_t row, int64_t count,
                           int64_t sum_before);

// This step's entry in a column of Steps/`name`, or `default_value` if there is none.
int64_t mp_vtkhdf_step_value(const mp_vtkhdf_block *block, const char *name, int column,
                             int64_t default_value);

// Fails unless the dataset has first + rows rows; or more, if the block has time steps.
bool mp_vtkhdf_check_rows(const mp_vtkhdf_block *block, const mp_dataset *dataset, int64_t first,
                          int64_t rows, const char *why);

// Adds the block's fields and FieldData to the source.
void mp_vtkhdf_describe_arrays(const mp_vtkhdf_block *block);

// Adds a block's steps, or the one time in its FieldData, to the timeline. Returns the series.
int mp_vtkhdf_add_series(mp_source *source, hid_t root);

// Adds the chosen step of a block to the source. `number` is its place in a composite, or 0.
void mp_vtkhdf_describe_block(mp_source *source, hid_t root, int series, int number);

// Chooses the step, and adds those of a composite's blocks that the job wants.
void mp_vtkhdf_describe_composite(mp_source *source, hid_t root);
