// Any HDF5 file, through the dataset paths that the job gives.
#pragma once

#include "io/hdf5/h5.h"
#include "io/source/source.h"

extern const char *const mp_plain_type_names[];

bool mp_plain_is_asked_for(const mp_input_options *options);
void mp_plain_describe(mp_source *source, hid_t file);

// Fails with the keys that the job needs, and the datasets that could serve.
void mp_plain_refuse_with_hints(const char *path, hid_t file);
