// Any HDF5 file, through the dataset paths that the job gives.
#pragma once

#include "io/source/format.h"

extern const char *const mp_plain_type_names[];

// Fails with the keys that the job needs, and the datasets that could serve.
void mp_plain_refuse_with_hints(const char *path, hid_t file);
