#include "io/h5_create.h"

#include "io/draft.h"
#include "kernels/host.h"
#include "kernels/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 20 };

static hid_t timeless(hid_t property_class) {
  const hid_t properties = H5Pcreate(property_class);
  H5Pset_obj_track_times(properties, false);
  return properties;
}

hid_t mp_h5_create_group(hid_t parent, const char *name) {
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_GROUP_CREATE);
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
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_DATASET_CREATE);
  MP_H5_SCRATCH const hid_t dataset = create_dataset(group, name, rows, components, type, creation);
  return dataset >= 0 && (rows == 0 || components == 0 ||
                          H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

static hid_t create_array(hid_t file, const mp_array_spec *array, hid_t creation) {
  const hid_t dataset = create_dataset(file, array->name, array->rows, array->components,
                                       mp_h5_native_type(array->type), creation);
  if (dataset < 0 || !array->role || !array->role[0] ||
      mp_h5_write_text(dataset, "Attribute", array->role))
    return dataset;
  H5Dclose(dataset);
  return H5I_INVALID_HID;
}

static hid_t create_file(const char *path) {
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_FILE_CREATE);
  MP_H5_SCRATCH const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, false, true); // No one else knows the temporary name.
  errno = 0;
  return H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
}

static bool fail_to_write(const mp_file_spec *spec, int error) {
  return mp_fail_to_write(spec->label, error ? strerror(error) : mp_h5_reason());
}

static bool close_file(hid_t file, const mp_file_spec *spec, bool is_written) {
  return (file >= 0 && H5Fclose(file) >= 0 && is_written) || fail_to_write(spec, errno);
}

bool mp_h5_create_empty(const char *path, const mp_file_spec *spec, int64_t *addresses) {
  const hid_t file = create_file(path);
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY); // The default fill time then writes nothing.
  bool ok = file >= 0 && spec->write_rest(file, spec->context);
  for (int at = 0; ok && at < spec->array_count; at++) {
    MP_H5_SCRATCH const hid_t dataset = create_array(file, &spec->arrays[at], creation);
    const haddr_t offset = spec->arrays[at].rows > 0 ? H5Dget_offset(dataset) : 0;
    addresses[at] = (int64_t)offset;
    ok = dataset >= 0 && offset != HADDR_UNDEF;
  }
  return close_file(file, spec, ok);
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

static off_t chunk_address(int64_t array_address, chunking chunks, int64_t chunk) {
  return array_address + chunk * chunks.rows * (off_t)chunks.row_bytes;
}

int64_t mp_h5_count_chunks(const mp_file_spec *spec) {
  int64_t count = 0;
  for (int at = 0; at < spec->array_count; at++)
    count += chunking_of(&spec->arrays[at]).count;
  return count;
}

// As HDF5's shuffle and deflate filters would. A chunk that does not shrink stays as it is, and
// gets size 0. Returns an errno.
static int deflate_chunk(int descriptor, const mp_array_spec *array, int64_t address, int64_t chunk,
                         int level, uint64_t *size) {
  const chunking chunks = chunking_of(array);
  const size_t whole = (size_t)chunks.rows * chunks.row_bytes,
               stored = stored_bytes(array, chunks, chunk);
  const size_t value_bytes = mp_number_bytes(array->type), values = whole / value_bytes;
  MP_HOST_SCRATCH unsigned char *plain = MP_HOST_NEW(unsigned char, whole);
  MP_HOST_SCRATCH unsigned char *shuffled = MP_HOST_NEW(unsigned char, whole);
  const off_t place = chunk_address(address, chunks, chunk);
  if (pread(descriptor, plain, stored, place) != (ssize_t)stored)
    return EIO;
  for (size_t byte = 0; byte < value_bytes; byte++)
    for (size_t value = 0; value < values; value++)
      shuffled[byte * values + value] = plain[value * value_bytes + byte];
  uLongf deflated = stored;
  const int result = compress2(plain, &deflated, shuffled, whole, level);
  if (result != Z_OK)
    return result == Z_BUF_ERROR ? 0 : ENOMEM;
  *size = deflated;
  return pwrite(descriptor, plain, deflated, place) == (ssize_t)deflated ? 0 : ENOSPC;
}

void mp_h5_deflate_chunks(const char *path, const mp_file_spec *spec, const int64_t *addresses,
                          int level, int first, int step, uint64_t *sizes) {
  const int descriptor = open(path, O_RDWR | O_CLOEXEC);
  if (descriptor < 0) {
    fail_to_write(spec, errno);
    return;
  }
  int error = 0;
  for (int at = 0; at < spec->array_count; at++) {
    const int64_t count = chunking_of(&spec->arrays[at]).count;
#pragma omp parallel for schedule(dynamic) reduction(max : error)
    for (int64_t chunk = first; chunk < count; chunk += step) {
      const int chunk_error =
          deflate_chunk(descriptor, &spec->arrays[at], addresses[at], chunk, level, &sizes[chunk]);
      error = MP_MAX(error, chunk_error);
#pragma omp critical(progress)
      mp_progress_add(
          (int64_t)stored_bytes(&spec->arrays[at], chunking_of(&spec->arrays[at]), chunk));
    }
    sizes += count;
  }
  if (close(descriptor) != 0 || error)
    fail_to_write(spec, error ? error : errno);
}

static bool move_chunks(hid_t file, int descriptor, const mp_array_spec *array, int64_t address,
                        int level, const uint64_t *sizes) {
  enum { SKIP_BOTH_FILTERS = 3 };
  const chunking chunks = chunking_of(array);
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_DATASET_CREATE);
  if (chunks.count > 0) {
    H5Pset_chunk(creation, array->components == 1 ? 1 : 2,
                 (hsize_t[]){(hsize_t)chunks.rows, (hsize_t)array->components});
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, (unsigned)level);
  }
  MP_H5_SCRATCH const hid_t dataset = create_array(file, array, creation);
  const size_t whole = (size_t)chunks.rows * chunks.row_bytes;
  bool ok = dataset >= 0;
  for (int64_t chunk = 0; ok && chunk < chunks.count; chunk++) {
    MP_HOST_SCRATCH char *bytes = MP_HOST_NEW(char, whole);
    const size_t stored = sizes[chunk] ? sizes[chunk] : stored_bytes(array, chunks, chunk);
    ok = pread(descriptor, bytes, stored, chunk_address(address, chunks, chunk)) ==
             (ssize_t)stored &&
         H5Dwrite_chunk(dataset, H5P_DEFAULT, sizes[chunk] ? 0 : SKIP_BOTH_FILTERS,
                        (hsize_t[]){(hsize_t)(chunk * chunks.rows), 0},
                        sizes[chunk] ? stored : whole, bytes) >= 0;
  }
  return ok;
}

bool mp_h5_create_deflated(const char *path, const mp_file_spec *spec, const char *plain_path,
                           const int64_t *addresses, int level, const uint64_t *sizes) {
  const int descriptor = open(plain_path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_to_write(spec, errno);
  const hid_t file = create_file(path);
  bool ok = file >= 0 && spec->write_rest(file, spec->context);
  for (int at = 0; ok && at < spec->array_count; at++) {
    ok = move_chunks(file, descriptor, &spec->arrays[at], addresses[at], level, sizes);
    sizes += chunking_of(&spec->arrays[at]).count;
  }
  ok = close_file(file, spec, ok);
  close(descriptor);
  return ok;
}
