#include "io/dataset/inflate.h"

#include "kernels/base/context.h"

#include <libdeflate.h>

bool mp_inflate(const void *stream, size_t stream_bytes, void *out, size_t room, size_t *bytes) {
  struct libdeflate_decompressor *inflater = mp_require_memory(libdeflate_alloc_decompressor());
  const enum libdeflate_result result =
      libdeflate_zlib_decompress(inflater, stream, stream_bytes, out, room, bytes);
  libdeflate_free_decompressor(inflater);
  return result == LIBDEFLATE_SUCCESS;
}
