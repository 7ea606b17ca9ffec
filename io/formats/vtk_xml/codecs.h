// VTK's compressors.
#pragma once

#include "kernels/base/base.h"

typedef enum { MP_VTK_UNCOMPRESSED, MP_VTK_ZLIB, MP_VTK_LZ4, MP_VTK_LZMA } mp_vtk_compressor;

// The highest ratio that the compressor can reach, which bounds a block's declared size.
int64_t mp_vtk_best_ratio(mp_vtk_compressor compressor);

// Whether the block was sound, and held exactly `bytes` bytes.
bool mp_vtk_decompress(mp_vtk_compressor compressor, const void *packed, size_t packed_bytes,
                       void *out, size_t bytes);
