// Inflating a zlib stream in one call, on any thread.
#pragma once

#include "kernels/base/base.h"

// Returns whether the stream was sound and fitted in `room`. `*bytes` gets the size of its
// contents.
bool mp_inflate(const void *stream, size_t stream_bytes, void *out, size_t room, size_t *bytes);
