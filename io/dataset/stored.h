// Datasets that need neither HDF5 nor another dataset: a raw file, memory, or a plain count. The
// pool owns each.
#pragma once

#include "io/dataset/dataset.h"

// `count` values from a byte address on. `is_swapped` says that their byte order is not the host's.
const mp_dataset *mp_dataset_of_file(mp_dataset_pool *pool, const char *label,
                                     const mp_input_file *file, int64_t address,
                                     mp_number_type type, bool is_swapped, int64_t count);

const mp_dataset *mp_dataset_of_memory(mp_dataset_pool *pool, const char *label,
                                       mp_number_type type, MP_TAKES void *values, int64_t count);

// 0, 1, 2, ...
const mp_dataset *mp_dataset_of_sequence(mp_dataset_pool *pool, const char *label, int64_t count);
