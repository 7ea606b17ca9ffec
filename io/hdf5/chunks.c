#include "io/hdf5/chunks.h"

#include "io/dataset/chunked.h"
#include "io/hdf5/storage.h"
#include "kernels/base/host.h"

typedef struct {
  hsize_t corner[MP_MAX_AXES], size;
  unsigned char *bytes;
  uint32_t skipped_filters;
} stored_chunk;

static char *damage(const mp_h5_chunks *chunks, const stored_chunk *stored, const char *reason) {
  const mp_dataset *dataset = chunks->source.dataset;
  const hsize_t end = stored->corner[0] + (hsize_t)chunks->source.extents[0];
  return mp_h5_describe_damage(dataset, stored->corner[0],
                               MP_MIN(end, (hsize_t)dataset->extents[0]) - 1, reason);
}

static herr_t read_chunk(hid_t handle, stored_chunk *stored) {
#if H5_VERSION_GE(2, 0, 0)
  size_t room = stored->size;
  return H5Dread_chunk2(handle, H5P_DEFAULT, stored->corner, &stored->skipped_filters,
                        stored->bytes, &room);
#else
  return H5Dread_chunk(handle, H5P_DEFAULT, stored->corner, &stored->skipped_filters,
                       stored->bytes);
#endif
}

// Returns the chunk's fault, or NULL. The bytes go through HDF5, one thread at a time. Threads
// could read by address at once, but HDF5 1.10 walks the whole index to find each address.
static char *fetch(const mp_h5_chunks *chunks, stored_chunk *stored) {
  const hid_t handle = chunks->handle_of(chunks->source.dataset);
  if (H5Dget_chunk_storage_size(handle, stored->corner, &stored->size) < 0 || stored->size == 0)
    return chunks->may_lack_chunks
               ? mp_h5_describe_unwritten(chunks->source.dataset, stored->corner[0])
               : damage(chunks, stored, "a chunk is not in the index");
  if (stored->size > (hsize_t)chunks->file_bytes)
    return damage(chunks, stored, "a chunk is larger than the file");
  stored->bytes = mp_chunk_alloc(stored->size);
  return stored->bytes && read_chunk(handle, stored) >= 0 ? NULL
                                                          : damage(chunks, stored, mp_h5_reason());
}

static void decode(const mp_chunk_source *source, int64_t number, mp_chunk *chunk) {
  const mp_h5_chunks *chunks = (const mp_h5_chunks *)source;
  int64_t corner[MP_MAX_AXES];
  mp_chunked_corner(source, number, corner);
  stored_chunk stored = {0};
  for (int axis = 0; axis < source->dataset->rank; axis++)
    stored.corner[axis] = (hsize_t)corner[axis];
#pragma omp critical(hdf5)
  {
    const mp_h5_error_handler handler = mp_h5_catch_errors();
    chunk->fault = fetch(chunks, &stored);
    mp_h5_restore_errors(handler);
  }
  MP_HOST_SCRATCH unsigned char *bytes = stored.bytes;
  if (chunk->fault)
    return;
  const char *reason = mp_h5_undo_filters(&chunks->filters, stored.skipped_filters, bytes,
                                          stored.size, source->bytes, chunk);
  if (reason)
    chunk->fault = damage(chunks, &stored, reason);
}

bool mp_h5_chunks_prepare(mp_h5_chunks *chunks, const mp_dataset *dataset, hid_t creation) {
  mp_chunk_source *source = &chunks->source;
  *source = (mp_chunk_source){dataset, .bytes = mp_number_bytes(dataset->type), .decode = decode};
  hsize_t extents[H5S_MAX_RANK];
  if (!mp_h5_list_filters(creation, source->bytes, &chunks->filters) ||
      H5Pget_chunk(creation, H5S_MAX_RANK, extents) != dataset->rank ||
      mp_dataset_size(dataset) >= MP_ABSURD_COUNT)
    return false;
  for (int axis = 0; axis < dataset->rank; axis++) {
    if (extents[axis] == 0 || extents[axis] > UINT32_MAX / source->bytes)
      return false;
    source->extents[axis] = (int64_t)extents[axis];
    source->bytes *= extents[axis];
  }
  if (!dataset->pool->chunks)
    dataset->pool->chunks = mp_chunk_cache_new();
  return true;
}
