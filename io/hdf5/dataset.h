// Datasets in HDF5 files. HDF5 gives zeros, and no error, for whatever was never written or cannot
// be found. These fail instead.
#pragma once

#include "io/dataset/dataset.h"
#include "io/hdf5/h5.h"

// Lists a file in the pool and opens it, or fails with the reason.
hid_t mp_h5_open_input(mp_dataset_pool *pool, const char *path);

// Opens a group, and lists the files that links lead through. Negative if it cannot.
hid_t mp_h5_open_input_group(mp_dataset_pool *pool, hid_t parent, const char *name);

// As mp_h5_open_input_group, but fails the job if it cannot.
hid_t mp_h5_require_group(mp_dataset_pool *pool, hid_t parent, const char *name);

// Fails and returns NULL unless `name` is a dataset in `group`.
const mp_dataset *mp_h5_dataset_open(mp_dataset_pool *pool, hid_t group, const char *name);

// Its HDF5 handle, which lasts until another dataset is opened or read. Negative on failure.
hid_t mp_h5_dataset_handle(const mp_dataset *dataset);

// "file: /group/name".
char *mp_h5_label(hid_t group, const char *name);

// The rest serves virtual datasets, which are made of other datasets.

// As mp_h5_dataset_open, for a source that lies `depth` virtual datasets down.
const mp_dataset *mp_h5_dataset_open_source(mp_dataset_pool *pool, hid_t group, const char *name,
                                            int depth);

// A new dataspace of the dataset's shape.
hid_t mp_h5_dataset_space(const mp_dataset *dataset);

// Reads the selection `in_file` into `in_memory`, or fails if `as` would change a value.
bool mp_h5_dataset_read_selection(const mp_dataset *dataset, hid_t in_file, hid_t in_memory,
                                  mp_number_type as, void *out);
