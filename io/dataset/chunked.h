// Reading hyperslabs of a dataset that is stored as chunks, on any threads.
#pragma once

#include "io/dataset/chunk_cache.h"

// Fails with the fault of the slab's first bad chunk.
bool mp_chunked_read_slab(const mp_chunk_source *source, const mp_axis_range *slab, void *out);

// The index of a chunk's first value along each axis.
void mp_chunked_corner(const mp_chunk_source *source, int64_t number, int64_t *corner);
