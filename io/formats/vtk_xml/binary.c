#include "io/formats/vtk_xml/binary.h"

#include "io/dataset/chunked.h"
#include "io/dataset/derived.h"
#include "io/dataset/numbers.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

// An array's bytes. Blocks need not end where values do, so those are a dataset on top of this.
typedef struct {
  mp_dataset dataset;
  mp_vtk_stream stream;
  mp_vtk_layout layout;
  mp_chunk_source blocks;
  int64_t *block_starts; // In the stream; one more than there are blocks.
} stored_bytes;

static bool read_stream(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const int64_t bad =
      mp_vtk_stream_read(&((const stored_bytes *)dataset)->stream, first, count, out);
  MP_HOST_SCRATCH char *fault = bad ? mp_vtk_describe_bad_digit(dataset->label, bad) : NULL;
  return fault ? mp_fail(MP_BAD_INPUT, "%s", fault) : !mp_failed();
}

static bool check_room(const stored_bytes *self, int64_t bytes) {
  const int64_t room = mp_vtk_stream_room(&self->stream);
  return bytes <= room || mp_fail(MP_BAD_INPUT,
                                  "%s needs %" PRId64 " bytes or more, but the file has %" PRId64
                                  " for it; copy or write it again",
                                  self->dataset.label, bytes, room);
}

// The first numbers of the header, each capped at MP_ABSURD_COUNT. NULL on failure.
static int64_t *read_header(const stored_bytes *self, int64_t count) {
  const int width = self->layout.count_bytes;
  if (!check_room(self, count * width))
    return NULL;
  MP_HOST_SCRATCH unsigned char *bytes = mp_host_alloc_unset((size_t)(count * width));
  if (!read_stream(&self->dataset, 0, count * width, bytes))
    return NULL;
  int64_t *numbers = MP_HOST_NEW(int64_t, count);
  for (int64_t at = 0; at < count; at++) {
    uint64_t number = 0;
    for (int byte = 0; byte < width; byte++)
      number =
          number << 8 | bytes[at * width + (self->layout.is_big_endian ? byte : width - 1 - byte)];
    numbers[at] = (int64_t)MP_MIN(number, (uint64_t)MP_ABSURD_COUNT);
  }
  return numbers;
}

// Returns the array's size in bytes.
static int64_t open_plain(stored_bytes *self) {
  MP_HOST_SCRATCH int64_t *bytes = read_header(self, 1);
  if (!bytes)
    return 0;
  self->stream = mp_vtk_stream_after(&self->stream, self->layout.count_bytes);
  return check_room(self, *bytes) ? *bytes : 0;
}

static void decode_block(const mp_chunk_source *blocks, int64_t block, mp_chunk *chunk) {
  const stored_bytes *self = (const stored_bytes *)blocks->dataset;
  const int64_t start = self->block_starts[block], stored = self->block_starts[block + 1] - start;
  const int64_t bytes = MP_MIN(blocks->extents[0], self->dataset.rows - block * blocks->extents[0]);
  MP_HOST_SCRATCH void *packed = mp_chunk_alloc((size_t)stored);
  const int64_t bad = packed ? mp_vtk_stream_read(&self->stream, start, stored, packed) : 0;
  if (bad)
    chunk->fault = mp_vtk_describe_bad_digit(self->dataset.label, bad);
  else if (!mp_failed() && !mp_vtk_decompress(self->layout.compressor, packed, (size_t)stored,
                                              chunk->values, (size_t)bytes))
    chunk->fault =
        mp_format("%s: its compressed block %" PRId64 " is damaged; copy or write the file again",
                  self->dataset.label, block);
}

static bool read_blocks(const mp_dataset *dataset, const mp_axis_range *slab, void *out) {
  return mp_chunked_read_slab(&((const stored_bytes *)dataset)->blocks, slab, out);
}

static void release_blocks(mp_dataset *dataset) {
  free(((stored_bytes *)dataset)->block_starts);
}

// The header of a compressed array. A last size of 0 means that the last block is a full one.
enum { BLOCK_COUNT, FULL_BYTES, LAST_BYTES, STORED_BYTES };

static int64_t place_blocks(stored_bytes *self, const int64_t *header) {
  const int64_t count = header[BLOCK_COUNT], full = header[FULL_BYTES];
  const int64_t best_ratio = mp_vtk_best_ratio(self->layout.compressor);
  int64_t *starts = self->block_starts = MP_HOST_NEW(int64_t, count + 1), total = 0;
  for (int64_t block = 0; block < count; block++) {
    const int64_t bytes = block == count - 1 && header[LAST_BYTES] > 0 ? header[LAST_BYTES] : full;
    const int64_t stored = header[STORED_BYTES + block];
    starts[block + 1] = starts[block] + stored;
    if (!check_room(self, starts[block + 1]))
      return 0;
    if (bytes > stored * best_ratio || (count > 1 && bytes > full))
      return mp_fail(MP_BAD_INPUT,
                     "%s: its header is damaged; block %" PRId64 " cannot hold %" PRId64 " bytes",
                     self->dataset.label, block, bytes);
    total += bytes;
  }
  return total;
}

// Returns the array's size in bytes, once it is decompressed.
static int64_t open_blocks(stored_bytes *self) {
  MP_HOST_SCRATCH int64_t *count = read_header(self, 1);
  MP_HOST_SCRATCH int64_t *header =
      count && *count > 0 ? read_header(self, STORED_BYTES + *count) : NULL;
  if (!header)
    return 0;
  self->stream =
      mp_vtk_stream_after(&self->stream, (STORED_BYTES + *count) * self->layout.count_bytes);
  const int64_t total = place_blocks(self, header), each = *count > 1 ? header[FULL_BYTES] : total;
  self->blocks = (mp_chunk_source){&self->dataset, {each}, (size_t)each, decode_block};
  if (!self->dataset.pool->chunks)
    self->dataset.pool->chunks = mp_chunk_cache_new();
  return total;
}

static const mp_dataset *open_bytes(const char *label, mp_vtk_stream stream, mp_vtk_layout layout) {
  static const mp_dataset_kind plain = {.read_values = read_stream},
                               compressed = {.read_slab = read_blocks, .release = release_blocks};
  const bool is_plain = layout.compressor == MP_VTK_UNCOMPRESSED;
  stored_bytes *self =
      mp_dataset_new(stream.file.pool, is_plain ? &plain : &compressed, sizeof *self, label);
  self->stream = stream;
  self->layout = layout;
  self->dataset.type = MP_UINT8;
  self->dataset.is_parallel = true;
  const int64_t bytes = is_plain ? open_plain(self) : open_blocks(self);
  mp_dataset_set_shape(&self->dataset, 1, &bytes);
  return &self->dataset;
}

static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const stored_bytes *bytes = (const stored_bytes *)((const mp_derived_dataset *)dataset)->parts[0];
  const int64_t width = (int64_t)mp_number_bytes(dataset->type);
  if (!mp_dataset_read_values(&bytes->dataset, first * width, count * width, MP_UINT8, out))
    return false;
  if (bytes->layout.is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
    mp_numbers_swap_bytes(out, dataset->type, count);
  return true;
}

const mp_dataset *mp_vtk_binary_dataset(const char *label, mp_vtk_stream stream,
                                        mp_vtk_layout layout, mp_number_type type) {
  static const mp_dataset_kind kind = {.read_values = read_values, .release = mp_derived_release};
  const mp_dataset *bytes = open_bytes(label, stream, layout);
  mp_derived_dataset *self = mp_derived_new(&kind, sizeof *self, NULL, type, &bytes, 1);
  if (!self)
    return NULL;
  const int64_t count = bytes->rows / (int64_t)mp_number_bytes(type);
  self->dataset.type = type;
  mp_dataset_set_shape(&self->dataset, 1, &count);
  return &self->dataset;
}
