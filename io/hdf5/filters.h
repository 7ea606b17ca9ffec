// Undoes HDF5's deflate, shuffle and fletcher32 filters without HDF5, so that any thread can.
#pragma once

#include "io/dataset/chunk_cache.h"
#include "io/hdf5/h5.h"

enum { MP_H5_MAX_FILTERS = 3 };

typedef struct {
  H5Z_filter_t ids[MP_H5_MAX_FILTERS]; // In the order of writing.
  int count;
  size_t value_bytes;
} mp_h5_filters;

// Lists the filters of a creation property list. Returns false if only HDF5 can undo them.
bool mp_h5_list_filters(hid_t creation, size_t value_bytes, mp_h5_filters *filters);

// Fills a chunk of `chunk_bytes` bytes from its stored form. Each bit of `skipped` stands for a
// filter that this chunk did not pass. Returns what is wrong with it, or NULL.
const char *mp_h5_undo_filters(const mp_h5_filters *filters, uint32_t skipped,
                               const unsigned char *stored, size_t stored_bytes, size_t chunk_bytes,
                               mp_chunk *chunk);
