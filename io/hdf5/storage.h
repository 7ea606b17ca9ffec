// Checks on how an HDF5 dataset is stored: its chunks, its filters, or its raw files. `creation` is
// its creation property list, and `access` the list that it will be opened with.
#pragma once

#include "io/dataset/dataset.h"
#include "io/hdf5/h5.h"

// The message for a row that nothing wrote.
char *mp_h5_describe_unwritten(const mp_dataset *dataset, uint64_t row);

// The message for rows that cannot be read.
char *mp_h5_describe_damage(const mp_dataset *dataset, uint64_t first_row, uint64_t last_row,
                            const char *reason);

// Fails because the selection has rows that nothing wrote. Returns false.
bool mp_h5_refuse_unwritten(const mp_dataset *dataset, hid_t selection);

// Whether unwritten parts may be read as the fill value. Only a field whose writer chose one may,
// and this then warns.
bool mp_h5_accept_fill_value(const mp_dataset *dataset, hid_t creation);

double mp_h5_share_of_chunks_written(const mp_dataset *dataset, hid_t handle, hid_t creation);

// Fails unless every chunk that the selection touches was written.
bool mp_h5_check_chunks(const mp_dataset *dataset, hid_t handle, hid_t selection);

// Fails if this HDF5 lacks one of the filters. Otherwise sizes the chunk cache in `access`.
void mp_h5_prepare_filters(const mp_dataset *dataset, hid_t creation, hid_t access);

// For a dataset whose values lie in raw files beside the HDF5 file `holder`. Lists those files, and
// fails if one is missing or too short.
void mp_h5_check_raw_files(const mp_dataset *dataset, const char *holder, hid_t creation,
                           size_t value_bytes, hid_t access);

// Replaces a leading "${ORIGIN}" in an HDF5 prefix setting by the folder of the file `holder`.
char *mp_h5_expand_prefix(const char *prefix, const char *holder);
