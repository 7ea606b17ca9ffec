#include "io/formats/vtk_xml/codecs.h"

#include "io/dataset/inflate.h"

#include <limits.h>
#include <lz4.h>
#include <lzma.h>

static bool undo_zlib(const void *packed, size_t packed_bytes, void *out, size_t bytes) {
  size_t made = 0;
  return mp_inflate(packed, packed_bytes, out, bytes, &made) && made == bytes;
}

static bool undo_lz4(const void *packed, size_t packed_bytes, void *out, size_t bytes) {
  return packed_bytes <= INT_MAX && bytes <= INT_MAX &&
         LZ4_decompress_safe(packed, out, (int)packed_bytes, (int)bytes) == (int)bytes;
}

static bool undo_lzma(const void *packed, size_t packed_bytes, void *out, size_t bytes) {
  uint64_t memory_limit = 128 << 20; // The highest level needs 65 MiB.
  size_t taken = 0, made = 0;
  return lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed, &taken, packed_bytes, out, &made,
                                   bytes) == LZMA_OK &&
         made == bytes;
}

static const struct {
  bool (*undo)(const void *packed, size_t packed_bytes, void *out, size_t bytes);
  int64_t best_ratio;
} codecs[] = {[MP_VTK_ZLIB] = {undo_zlib, 1032},
              [MP_VTK_LZ4] = {undo_lz4, 255},
              [MP_VTK_LZMA] = {undo_lzma, 8192}};

int64_t mp_vtk_best_ratio(mp_vtk_compressor compressor) {
  return codecs[compressor].best_ratio;
}

bool mp_vtk_decompress(mp_vtk_compressor compressor, const void *packed, size_t packed_bytes,
                       void *out, size_t bytes) {
  return codecs[compressor].undo(packed, packed_bytes, out, bytes);
}
