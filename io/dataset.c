#include "io/dataset.h"

#include "io/h5_virtual.h"
#include "kernels/host.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

char *mp_h5_label(hid_t group, const char *name) {
  char file[PATH_MAX] = "", path[PATH_MAX] = "";
  H5Fget_name(group, file, sizeof file);
  if (name[0] != '/')
    H5Iget_name(group, path, sizeof path);
  const bool needs_slash = name[0] != '/' && strcmp(path, "/") != 0;
  return mp_format("%s: %s%s%s", file, path, needs_slash ? "/" : "", name);
}

// Booleans and other enumerations count as their integers, and float16 widens to float32.
static bool classify(hid_t stored, mp_number_type *type) {
  const H5T_class_t class = H5Tget_class(stored);
  const size_t bytes = H5Tget_size(stored);
  if (bytes > sizeof(double))
    return false;
  if (class == H5T_FLOAT) {
    *type = bytes <= sizeof(float) ? MP_FLOAT32 : MP_FLOAT64;
    return true;
  }
  if (class != H5T_INTEGER && class != H5T_ENUM)
    return false;
  const mp_number_type with_sign = bytes == 1   ? MP_INT8
                                   : bytes == 2 ? MP_INT16
                                   : bytes <= 4 ? MP_INT32
                                                : MP_INT64;
  *type = H5Tget_sign(stored) == H5T_SGN_NONE ? with_sign + 1 : with_sign;
  return true;
}

static void count_rows(mp_dataset *dataset) {
  const hsize_t absurd = (hsize_t)1 << 56; // Counts below this can be multiplied by a row's bytes.
  dataset->rows = (int64_t)MP_MIN(dataset->extents[dataset->row_axis], absurd);
  dataset->components = 1;
  for (int axis = dataset->row_axis + 1; axis < dataset->rank; axis++)
    if (__builtin_mul_overflow(dataset->components, dataset->extents[axis], &dataset->components))
      dataset->components = INT64_MAX;
}

static void measure(mp_dataset *dataset) {
  MP_H5_SCRATCH const hid_t space = H5Dget_space(dataset->handle);
  dataset->extents[0] = (hsize_t)H5Sget_simple_extent_npoints(space); // Stands if it has no axes.
  dataset->rank = H5Sget_simple_extent_dims(space, dataset->extents, NULL);
  for (int axis = 0; axis < H5S_MAX_RANK; axis++)
    dataset->strides[axis] = 1;
  count_rows(dataset);
}

bool mp_dataset_is_unwritten(const mp_dataset *dataset) {
  MP_H5_SCRATCH const hid_t creation = H5Dget_create_plist(dataset->handle);
  return H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0 &&
         H5Dget_storage_size(dataset->handle) == 0;
}

int64_t mp_dataset_size(const mp_dataset *dataset) {
  int64_t size;
  return __builtin_mul_overflow(dataset->rows, dataset->components, &size) ? INT64_MAX : size;
}

bool mp_dataset_narrow(mp_dataset *dataset, const int64_t *slab) {
  const int rank = dataset->rank;
  dataset->is_plain = false;
  for (int axis = 0; axis < rank; axis++) {
    const int64_t start = slab[axis], stride = slab[rank + axis], count = slab[2 * rank + axis];
    const int64_t extent = (int64_t)dataset->extents[axis];
    if (start < 0 || stride < 1 || count < 0 ||
        (count > 0 && (start >= extent || count - 1 > (extent - 1 - start) / stride)))
      return mp_fail(MP_BAD_INPUT,
                     "%s: the slab does not fit axis %d, which has %" PRId64 " entries",
                     dataset->label, axis, extent);
    dataset->starts[axis] += (hsize_t)start * dataset->strides[axis];
    dataset->strides[axis] *= (hsize_t)stride;
    dataset->extents[axis] = (hsize_t)count;
  }
  int row_axis = 0;
  while (row_axis + 1 < MP_MIN(rank, H5S_MAX_RANK) && dataset->extents[row_axis] == 1)
    row_axis++;
  dataset->row_axis = row_axis;
  count_rows(dataset);
  return true;
}

// Rows are read in windows. The cache must hold every chunk that one row crosses, or each window
// inflates those chunks again.
static void fit_chunk_cache(mp_dataset *dataset, hid_t group, const char *name) {
  MP_H5_SCRATCH const hid_t creation = H5Dget_create_plist(dataset->handle);
  hsize_t chunk[H5S_MAX_RANK];
  if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_nfilters(creation) <= 0 ||
      H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != dataset->rank)
    return;
  double bytes = 2.0 * (double)chunk[0] * (double)mp_number_bytes(dataset->type);
  for (int axis = 1; axis < dataset->rank; axis++)
    bytes *= (double)(dataset->extents[axis] + chunk[axis]);
  MP_H5_SCRATCH const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, (size_t)MP_MIN(bytes, 0x1p36), 1.0);
  H5Dclose(dataset->handle);
  dataset->handle = H5Dopen2(group, name, access);
}

static void check_filters(const mp_dataset *dataset) {
  MP_H5_SCRATCH const hid_t creation = H5Dget_create_plist(dataset->handle);
  for (int at = 0; at < H5Pget_nfilters(creation); at++) {
    char name[64] = "";
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, (unsigned)at, NULL, NULL, NULL, sizeof name, name, NULL);
    if (H5Zfilter_avail(filter) <= 0)
      mp_fail(MP_BAD_INPUT,
              "%s is compressed with filter %d (%s), which this HDF5 lacks; write it with gzip",
              dataset->label, filter, name);
  }
}

static void explain_failed_open(hid_t group, const char *name, const char *label) {
  MP_HOST_SCRATCH char *reason = mp_text_copy(mp_h5_reason());
  if (!mp_h5_has(group, name))
    mp_fail(MP_BAD_INPUT, "%s is missing; the mesh needs that dataset", label);
  else if (mp_h5_is_group(group, name))
    mp_fail(MP_BAD_INPUT, "%s is a group, and must be a dataset", label);
  else if (H5Oexists_by_name(group, name, H5P_DEFAULT) <= 0)
    mp_fail(MP_BAD_INPUT, "%s is a link to something missing; copy the files that it links to",
            label);
  else
    mp_fail(MP_BAD_INPUT,
            "%s cannot be opened (%s); if a newer HDF5 wrote it, write it again without "
            "libver=\"latest\"",
            label, reason);
}

static void find_plain_values(mp_dataset *dataset, hid_t stored) {
  MP_H5_SCRATCH const hid_t file = H5Iget_file_id(dataset->handle);
  MP_H5_SCRATCH const hid_t access = H5Fget_access_plist(file);
  const haddr_t address = H5Dget_offset(dataset->handle); // Only contiguous ones have one.
  void *descriptor = NULL;
  dataset->is_plain = address != HADDR_UNDEF && H5Dget_storage_size(dataset->handle) > 0 &&
                      H5Tequal(stored, mp_h5_native_type(dataset->type)) > 0 &&
                      H5Pget_driver(access) == H5FD_SEC2 &&
                      H5Fget_vfd_handle(file, access, &descriptor) >= 0 && descriptor;
  if (dataset->is_plain) {
    dataset->descriptor = *(int *)descriptor;
    dataset->address = (int64_t)address;
  }
}

mp_dataset *mp_dataset_open(hid_t group, const char *name) {
  if (mp_failed())
    return NULL;
  mp_dataset *dataset = MP_HOST_NEW(mp_dataset, 1);
  dataset->label = mp_h5_label(group, name);
  dataset->handle = H5Dopen2(group, name, H5P_DEFAULT);
  if (dataset->handle < 0) {
    explain_failed_open(group, name, dataset->label);
    mp_dataset_close(dataset);
    return NULL;
  }
  MP_H5_SCRATCH const hid_t stored = H5Dget_type(dataset->handle);
  dataset->is_numeric = classify(stored, &dataset->type);
  mp_h5_check_virtual_sources(dataset->label, dataset->handle);
  check_filters(dataset);
  measure(dataset);
  find_plain_values(dataset, stored);
  fit_chunk_cache(dataset, group, name);
  return dataset;
}

void mp_dataset_close(mp_dataset *dataset) {
  if (!dataset)
    return;
  mp_h5_close_variable(&dataset->handle);
  free(dataset->label);
  free(dataset);
}

static bool read_bytes(const mp_dataset *dataset, int64_t first, int64_t count, char *out) {
  const int64_t width = (int64_t)mp_number_bytes(dataset->type);
  for (int64_t done = 0; done < count * width;) {
    const ssize_t got = pread(dataset->descriptor, out + done, (size_t)(count * width - done),
                              dataset->address + first * width + done);
    if (got <= 0)
      return false;
    done += got;
  }
  return true;
}

// Returns false to leave the work, or its error, to HDF5.
static bool read_plainly(const mp_dataset *dataset, int64_t first, int64_t count, mp_number_type as,
                         void *out) {
  if (as == dataset->type)
    return read_bytes(dataset, first, count, out);
  if (!(dataset->type == MP_INT32 && as == MP_INT64) &&
      !(dataset->type == MP_FLOAT32 && as == MP_FLOAT64))
    return false;
  enum { AT_ONCE = 1 << 16 };
  union {
    int32_t integers[AT_ONCE];
    float reals[AT_ONCE];
  } narrow;
  for (int64_t done = 0; done < count; done += AT_ONCE) {
    const int64_t part = MP_MIN(count - done, AT_ONCE);
    if (!read_bytes(dataset, first + done, part, (char *)&narrow))
      return false;
    for (int64_t at = 0; as == MP_INT64 && at < part; at++)
      ((int64_t *)out)[done + at] = narrow.integers[at];
    for (int64_t at = 0; as == MP_FLOAT64 && at < part; at++)
      ((double *)out)[done + at] = narrow.reals[at];
  }
  return true;
}

static bool read_through_hdf5(const mp_dataset *dataset, int64_t first, int64_t rows,
                              mp_number_type as, void *out) {
  hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
  memcpy(start, dataset->starts, sizeof start);
  memcpy(count, dataset->extents, sizeof count);
  start[dataset->row_axis] += (hsize_t)first * dataset->strides[dataset->row_axis];
  count[dataset->row_axis] = (hsize_t)rows;
  MP_H5_SCRATCH const hid_t in_file = H5Dget_space(dataset->handle);
  MP_H5_SCRATCH const hid_t in_memory = H5Screate_simple(dataset->rank, count, NULL);
  if ((dataset->rank > 0 &&
       H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, dataset->strides, count, NULL) < 0) ||
      H5Dread(dataset->handle, mp_h5_native_type(as), in_memory, in_file, H5P_DEFAULT, out) < 0)
    return mp_fail(MP_BAD_INPUT,
                   "%s: rows %" PRId64 " to %" PRId64 " cannot be read (%s); the file is damaged",
                   dataset->label, first, first + rows - 1, mp_h5_reason());
  return true;
}

bool mp_dataset_read(const mp_dataset *dataset, int64_t first, int64_t rows, mp_number_type as,
                     void *out) {
  if (rows == 0 || dataset->components == 0 || mp_failed())
    return !mp_failed();
  bool is_read =
      dataset->is_plain && first + rows <= dataset->rows &&
      read_plainly(dataset, first * dataset->components, rows * dataset->components, as, out);
  if (!is_read) {
#pragma omp critical(hdf5)
    is_read = read_through_hdf5(dataset, first, rows, as, out);
  }
  return is_read;
}

bool mp_dataset_read_values(const mp_dataset *dataset, int64_t first, int64_t count,
                            mp_number_type as, void *out) {
  const int64_t width = dataset->components;
  if (count == 0 || mp_failed())
    return !mp_failed();
  if (first % width == 0 && count % width == 0)
    return mp_dataset_read(dataset, first / width, count / width, as, out);
  const int64_t rows = (first + count - 1) / width + 1 - first / width;
  const size_t bytes = mp_number_bytes(as);
  MP_HOST_SCRATCH char *whole_rows = mp_host_alloc_large((size_t)(rows * width) * bytes);
  if (!whole_rows || !mp_dataset_read(dataset, first / width, rows, as, whole_rows))
    return false;
  memcpy(out, whole_rows + (size_t)(first % width) * bytes, (size_t)count * bytes);
  return true;
}
