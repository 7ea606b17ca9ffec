// An HDF5 dataset seen as rows of numbers.
#pragma once

#include "io/h5.h"

typedef struct {
  char *label; // "file: /path", for messages
  hid_t handle;
  bool is_numeric; // Of a kind that `type` holds exactly.
  mp_number_type type;
  int rank;
  hsize_t extents[H5S_MAX_RANK], starts[H5S_MAX_RANK],
      strides[H5S_MAX_RANK]; // Of the part in view.
  int row_axis;              // Axes before it have one entry.
  int64_t rows;
  int64_t components; // The later extents, multiplied.

  // Where its values lie plainly in a file, so that any threads can read them without HDF5.
  bool is_plain;
  int descriptor;
  int64_t address;
} mp_dataset;

// Fails and returns NULL unless `name` is a dataset in `group`.
mp_dataset *mp_dataset_open(hid_t group, const char *name);
void mp_dataset_close(mp_dataset *dataset);

bool mp_dataset_read(const mp_dataset *dataset, int64_t first, int64_t rows, mp_number_type as,
                     void *out);

// The same by values, counted through the rows.
bool mp_dataset_read_values(const mp_dataset *dataset, int64_t first, int64_t count,
                            mp_number_type as, void *out);

bool mp_dataset_is_unwritten(const mp_dataset *dataset);

// The number of values, or INT64_MAX if that is absurd.
int64_t mp_dataset_size(const mp_dataset *dataset);

// Narrows the view to a slab: `rank` starts, then strides, then counts.
bool mp_dataset_narrow(mp_dataset *dataset, const int64_t *slab);

// "file: /group/name", for free().
char *mp_h5_label(hid_t group, const char *name);
