#include "io/hdf5/create.h"

#include "io/file/writer.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 20 };

hid_t mp_h5_timeless_properties(hid_t property_class) {
  const hid_t properties = H5Pcreate(property_class);
  H5Pset_obj_track_times(properties, false);
  return properties;
}

hid_t mp_h5_create_group(hid_t parent, const char *name) {
  MP_H5_SCRATCH const hid_t creation = mp_h5_timeless_properties(H5P_GROUP_CREATE);
  return H5Gcreate2(parent, name, H5P_DEFAULT, creation, H5P_DEFAULT);
}

static hid_t create_dataset(hid_t group, const char *name, int64_t rows, int components, hid_t type,
                            hid_t creation) {
  const hsize_t extents[2] = {(hsize_t)rows, (hsize_t)components};
  MP_H5_SCRATCH const hid_t space = H5Screate_simple(components == 1 ? 1 : 2, extents, NULL);
  return H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
}

bool mp_h5_write_small(hid_t group, const char *name, int64_t rows, int components, hid_t type,
                       const void *values) {
  MP_H5_SCRATCH const hid_t creation = mp_h5_timeless_properties(H5P_DATASET_CREATE);
  MP_H5_SCRATCH const hid_t dataset = create_dataset(group, name, rows, components, type, creation);
  return dataset >= 0 && (rows == 0 || components == 0 ||
                          H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

static bool annotate(hid_t dataset, const mp_array_spec *array) {
  return dataset >= 0 &&
         (!array->role || !array->role[0] || mp_h5_write_text(dataset, "Attribute", array->role)) &&
         (!array->note || mp_h5_write_text(dataset, array->note_name, array->note));
}

hid_t mp_h5_reserve(hid_t group, const char *name, hid_t type, int rank, const hsize_t *extents,
                    int64_t *address) {
  MP_H5_SCRATCH const hid_t creation = mp_h5_timeless_properties(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY); // The default fill time then writes nothing.
  MP_H5_SCRATCH const hid_t space = H5Screate_simple(rank, extents, NULL);
  const hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  *address =
      dataset >= 0 && H5Sget_simple_extent_npoints(space) > 0 ? (int64_t)H5Dget_offset(dataset) : 0;
  return dataset;
}

hid_t mp_h5_create_file(const char *path) {
  MP_H5_SCRATCH const hid_t creation = mp_h5_timeless_properties(H5P_FILE_CREATE);
  errno = 0;
  return H5Fcreate(path, H5F_ACC_TRUNC, creation, H5P_DEFAULT);
}

static bool fail_to_write(const char *label, int error) {
  return mp_fail_to_write(label, error ? strerror(error) : mp_h5_reason());
}

bool mp_h5_close_file(hid_t file, const char *label, bool is_written) {
  return (file >= 0 && H5Fclose(file) >= 0 && is_written) || fail_to_write(label, errno);
}

bool mp_h5_create_empty(const char *path, const mp_file_spec *spec, int64_t *addresses) {
  const hid_t file = mp_h5_create_file(path);
  bool ok = file >= 0 && spec->write_rest(file, spec->context);
  for (int at = 0; ok && at < spec->array_count; at++) {
    const mp_array_spec *array = &spec->arrays[at];
    MP_H5_SCRATCH const hid_t dataset = mp_h5_reserve(
        file, array->name, mp_h5_native_type(array->type), array->components == 1 ? 1 : 2,
        (hsize_t[]){(hsize_t)array->rows, (hsize_t)array->components}, &addresses[at]);
    ok = annotate(dataset, array) && addresses[at] >= 0;
  }
  return mp_h5_close_file(file, spec->label, ok);
}

typedef struct {
  int64_t rows, count; // Rows in a whole chunk, and chunks.
  size_t row_bytes;
} chunking;

static chunking chunking_of(const mp_array_spec *array) {
  const size_t row_bytes = mp_array_row_bytes(array);
  const int64_t rows = MP_MAX(MP_MIN((int64_t)(CHUNK_BYTES / row_bytes), array->rows), 1);
  return (chunking){rows, (array->rows + rows - 1) / rows, row_bytes};
}

static size_t stored_bytes(const mp_array_spec *array, chunking chunks, int64_t chunk) {
  return (size_t)MP_MIN(chunks.rows, array->rows - chunk * chunks.rows) * chunks.row_bytes;
}

// The space that each chunk of the array gets in the scratch file: whole pages.
static int64_t slot_bytes(chunking chunks, const mp_deflated_chunks *deflated) {
  const int64_t page = deflated->page_bytes;
  return (chunks.rows * (int64_t)chunks.row_bytes + page - 1) / page * page;
}

int64_t mp_h5_count_chunks(const mp_file_spec *spec) {
  int64_t count = 0;
  for (int at = 0; at < spec->array_count; at++)
    count += chunking_of(&spec->arrays[at]).count;
  return count;
}

// Applies HDF5's shuffle and deflate filters in place. `bytes` has room for a whole chunk, of which
// `stored` bytes are used. Returns the new size; or 0, with `bytes` unchanged, if it would grow.
static size_t deflate_chunk(const mp_array_spec *array, unsigned char *bytes, size_t stored,
                            int level) {
  const chunking chunks = chunking_of(array);
  const size_t whole = (size_t)chunks.rows * chunks.row_bytes;
  const size_t value_bytes = mp_number_bytes(array->type), values = whole / value_bytes;
  MP_HOST_SCRATCH unsigned char *shuffled = mp_host_alloc_unset(whole);
  MP_HOST_SCRATCH unsigned char *deflated = mp_host_alloc_unset(stored);
  for (size_t byte = 0; byte < value_bytes; byte++)
    for (size_t value = 0; value < values; value++)
      shuffled[byte * values + value] = bytes[value * value_bytes + byte];
  uLongf size = stored;
  const int result = compress2(deflated, &size, shuffled, whole, level);
  if (result == Z_MEM_ERROR)
    mp_fail(MP_RUN_FAILED, "out of host memory while deflating; use fewer ranks on each node");
  if (result != Z_OK)
    return 0;
  memcpy(bytes, deflated, size);
  return size;
}

void mp_h5_deflate_chunks(const char *plain_path, const mp_file_spec *spec,
                          const int64_t *addresses, int first, int step,
                          const mp_deflated_chunks *deflated) {
  const int plain = open(plain_path, O_RDONLY | O_CLOEXEC);
  if (plain < 0) {
    fail_to_write(spec->label, errno);
    return;
  }
  mp_writer writer = mp_writer_open(deflated->path, spec->label);
  uint64_t *sizes = deflated->sizes;
  int64_t first_slot = 0;
  for (int at = 0; at < spec->array_count; at++) {
    const mp_array_spec *array = &spec->arrays[at];
    const chunking chunks = chunking_of(array);
    const int64_t whole = chunks.rows * (int64_t)chunks.row_bytes;
#pragma omp parallel for schedule(dynamic)
    for (int64_t chunk = first; chunk < chunks.count; chunk += step) {
      if (mp_failed())
        continue;
      const size_t stored = stored_bytes(array, chunks, chunk);
      MP_HOST_SCRATCH unsigned char *bytes = MP_HOST_NEW(unsigned char, whole);
      if (pread(plain, bytes, stored, addresses[at] + chunk * whole) != (ssize_t)stored)
        fail_to_write(spec->label, EIO);
      sizes[chunk] = deflate_chunk(array, bytes, stored, deflated->level);
      mp_writer_put(&writer, first_slot + chunk * slot_bytes(chunks, deflated), bytes,
                    sizes[chunk] ? sizes[chunk] : stored);
#pragma omp critical(progress)
      mp_progress_add((int64_t)stored);
    }
    sizes += chunks.count;
    first_slot += chunks.count * slot_bytes(chunks, deflated);
  }
  close(plain);
  mp_writer_close(&writer);
}

static bool move_chunks(hid_t file, int descriptor, const mp_array_spec *array, int64_t first_slot,
                        const mp_deflated_chunks *deflated, const uint64_t *sizes) {
  enum { SKIP_BOTH_FILTERS = 3 };
  const chunking chunks = chunking_of(array);
  MP_H5_SCRATCH const hid_t creation = mp_h5_timeless_properties(H5P_DATASET_CREATE);
  if (chunks.count > 0) {
    H5Pset_chunk(creation, array->components == 1 ? 1 : 2,
                 (hsize_t[]){(hsize_t)chunks.rows, (hsize_t)array->components});
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, (unsigned)deflated->level);
  }
  MP_H5_SCRATCH const hid_t dataset = create_dataset(
      file, array->name, array->rows, array->components, mp_h5_native_type(array->type), creation);
  const size_t whole = (size_t)chunks.rows * chunks.row_bytes;
  bool ok = annotate(dataset, array);
  for (int64_t chunk = 0; ok && chunk < chunks.count; chunk++) {
    MP_HOST_SCRATCH char *bytes = MP_HOST_NEW(char, whole);
    const size_t stored = sizes[chunk] ? sizes[chunk] : stored_bytes(array, chunks, chunk);
    ok = pread(descriptor, bytes, stored, first_slot + chunk * slot_bytes(chunks, deflated)) ==
             (ssize_t)stored &&
         H5Dwrite_chunk(dataset, H5P_DEFAULT, sizes[chunk] ? 0 : SKIP_BOTH_FILTERS,
                        (hsize_t[]){(hsize_t)(chunk * chunks.rows), 0},
                        sizes[chunk] ? stored : whole, bytes) >= 0;
  }
  return ok;
}

bool mp_h5_create_deflated(const char *path, const mp_file_spec *spec,
                           const mp_deflated_chunks *deflated) {
  const int descriptor = open(deflated->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_to_write(spec->label, errno);
  const hid_t file = mp_h5_create_file(path);
  bool ok = file >= 0 && spec->write_rest(file, spec->context);
  const uint64_t *sizes = deflated->sizes;
  int64_t first_slot = 0;
  for (int at = 0; ok && at < spec->array_count; at++) {
    const chunking chunks = chunking_of(&spec->arrays[at]);
    ok = move_chunks(file, descriptor, &spec->arrays[at], first_slot, deflated, sizes);
    sizes += chunks.count;
    first_slot += chunks.count * slot_bytes(chunks, deflated);
  }
  ok = mp_h5_close_file(file, spec->label, ok);
  close(descriptor);
  return ok;
}
