// The filtered chunks of an HDF5 dataset, as a source for the cache. HDF5 hands over their stored
// bytes to one thread at a time, and each thread undoes the filters by itself.
#pragma once

#include "io/hdf5/filters.h"

typedef struct {
  mp_chunk_source source;
  mp_h5_filters filters;
  hid_t (*handle_of)(const mp_dataset *dataset);
  int64_t file_bytes;
  bool may_lack_chunks;
} mp_h5_chunks;

// Completes `chunks`, whose `handle_of`, `file_bytes` and `may_lack_chunks` are set, for a dataset
// of a native type. Returns false if only HDF5 can decode it.
bool mp_h5_chunks_prepare(mp_h5_chunks *chunks, const mp_dataset *dataset, hid_t creation);
