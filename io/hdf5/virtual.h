// Virtual datasets, read source by source. HDF5 itself keeps every source open, and gives zeros
// for any that it cannot open.
#pragma once

#include "io/hdf5/dataset.h"

typedef struct mp_h5_virtual mp_h5_virtual;

// Finds the sources of a dataset in the file `holder`, and widens its type if theirs is wider. A
// source that is missing fails only a read that needs it.
mp_h5_virtual *mp_h5_virtual_open(mp_dataset *dataset, const char *holder, hid_t creation,
                                  int depth);
void mp_h5_virtual_free(mp_h5_virtual *sources);

// As mp_h5_dataset_read_selection.
bool mp_h5_virtual_read(const mp_h5_virtual *sources, hid_t in_file, hid_t in_memory,
                        mp_number_type as, void *out);
