#include "io/hdf5/filters.h"

#include "io/dataset/inflate.h"
#include "io/dataset/shuffle.h"
#include "kernels/base/host.h"

enum { CHECKSUM_BYTES = 4 };

bool mp_h5_list_filters(hid_t creation, size_t value_bytes, mp_h5_filters *filters) {
  *filters = (mp_h5_filters){.count = H5Pget_nfilters(creation), .value_bytes = value_bytes};
  // HDF5's only chunk option leaves edge chunks unfiltered, and their filter masks do not say so.
  unsigned options = 0;
  if (filters->count < 1 || filters->count > MP_H5_MAX_FILTERS ||
      H5Pget_chunk_opts(creation, &options) < 0 || options != 0)
    return false;
  bool has_checksum = false, is_shuffled = false, is_deflated = false;
  for (int at = 0; at < filters->count; at++) {
    unsigned parameter = 0;
    size_t parameters = 1;
    const H5Z_filter_t id = filters->ids[at] =
        H5Pget_filter2(creation, (unsigned)at, NULL, &parameters, &parameter, 0, NULL, NULL);
    if (id == H5Z_FILTER_FLETCHER32 && !has_checksum)
      has_checksum = true;
    else if (id == H5Z_FILTER_SHUFFLE && !is_shuffled && !is_deflated && parameter == value_bytes)
      is_shuffled = true;
    else if (id == H5Z_FILTER_DEFLATE && !is_deflated)
      is_deflated = true;
    else
      return false;
  }
  return true;
}

// The remainder by 65535, but 0 only for 0.
static uint64_t fold(uint64_t sum) {
  return sum == 0 ? 0 : (sum - 1) % 0xffff + 1;
}

// Fletcher's two sums over big-endian words. An odd last byte is padded with 0.
static uint32_t fletcher32(const unsigned char *bytes, size_t count) {
  enum { BLOCK = 1 << 20 }; // The sums of one cannot overflow.
  uint64_t low = 0, high = 0;
  for (size_t at = 0; at + 1 < count; low = fold(low), high = fold(high))
    for (const size_t end = MP_MIN(at + BLOCK, count - 1); at < end; at += 2) {
      low += (uint64_t)bytes[at] << 8 | bytes[at + 1];
      high += low;
    }
  if (count % 2) {
    low += (uint64_t)bytes[count - 1] << 8;
    high += low;
  }
  return (uint32_t)(fold(high) << 16 | fold(low));
}

static bool ends_in_its_checksum(const unsigned char *bytes, size_t count) {
  if (count < CHECKSUM_BYTES)
    return false;
  uint32_t stored = 0;
  for (size_t at = 1; at <= CHECKSUM_BYTES; at++)
    stored = stored << 8 | bytes[count - at];
  const uint32_t sum = fletcher32(bytes, count - CHECKSUM_BYTES);
  // HDF5 before 1.6.3 swapped the bytes of each half, and later ones accept that.
  return stored == sum || stored == ((sum & 0x00ff00ffU) << 8 | (sum >> 8 & 0x00ff00ffU));
}

// Bytes that make up no whole value were not shuffled.
static void unshuffle_all(const unsigned char *bytes, size_t count, size_t width,
                          unsigned char *out) {
  const size_t whole = count - count % width;
  mp_unshuffle(bytes, count / width, width, count / width, out);
  memcpy(out + whole, bytes + whole, count - whole);
}

const char *mp_h5_undo_filters(const mp_h5_filters *filters, uint32_t skipped,
                               const unsigned char *stored, size_t stored_bytes, size_t chunk_bytes,
                               mp_chunk *chunk) {
  MP_HOST_SCRATCH unsigned char *unshuffled = NULL;
  const unsigned char *bytes = stored;
  size_t count = stored_bytes;
  chunk->is_shuffled = false;
  for (int at = filters->count - 1; at >= 0; at--) {
    if (skipped >> at & 1)
      continue;
    if (filters->ids[at] == H5Z_FILTER_FLETCHER32) {
      if (!ends_in_its_checksum(bytes, count))
        return "a chunk's Fletcher32 checksum is wrong";
      count -= CHECKSUM_BYTES;
    } else if (filters->ids[at] == H5Z_FILTER_DEFLATE) {
      if (!mp_inflate(bytes, count, chunk->values, chunk_bytes + MP_CHUNK_SLACK, &count))
        return "a chunk does not inflate";
      bytes = chunk->values;
    } else if (at == 0) {
      chunk->is_shuffled = true; // Undoing it as the values are copied out saves a pass.
    } else {
      unshuffled = mp_chunk_alloc(count);
      if (!unshuffled)
        return "out of memory";
      unshuffle_all(bytes, count, filters->value_bytes, unshuffled);
      bytes = unshuffled;
    }
  }
  if (count != chunk_bytes)
    return "a chunk has the wrong size";
  if (bytes != chunk->values)
    memcpy(chunk->values, bytes, count);
  return NULL;
}
