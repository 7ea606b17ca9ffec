#include "io/dataset.h"

#include "kernels/host.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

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

static void measure(mp_dataset *dataset) {
  MP_H5_SCRATCH const hid_t space = H5Dget_space(dataset->handle);
  dataset->rank = H5Sget_simple_extent_dims(space, dataset->extents, NULL);
  const hsize_t absurd = (hsize_t)1 << 56; // Counts below this can be multiplied by a row's bytes.
  dataset->rows = dataset->rank > 0 ? (int64_t)MP_MIN(dataset->extents[0], absurd)
                                    : H5Sget_simple_extent_npoints(space);
  dataset->components = 1;
  for (int axis = 1; axis < dataset->rank; axis++)
    if (__builtin_mul_overflow(dataset->components, dataset->extents[axis], &dataset->components))
      dataset->components = INT64_MAX;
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

mp_dataset *mp_dataset_open(hid_t group, const char *name) {
  if (mp_failed())
    return NULL;
  mp_dataset *dataset = MP_HOST_NEW(mp_dataset, 1);
  dataset->label = mp_h5_label(group, name);
  const bool exists = mp_h5_has(group, name);
  dataset->handle = exists ? H5Dopen2(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
  if (dataset->handle < 0) {
    if (exists)
      mp_fail(MP_BAD_INPUT,
              "%s cannot be opened as a dataset (%s); if a newer HDF5 wrote it, write it again "
              "without libver=\"latest\"",
              dataset->label, mp_h5_reason());
    else
      mp_fail(MP_BAD_INPUT, "%s is missing; the mesh needs that dataset", dataset->label);
    mp_dataset_close(dataset);
    return NULL;
  }
  MP_H5_SCRATCH const hid_t stored = H5Dget_type(dataset->handle);
  dataset->is_numeric = classify(stored, &dataset->type);
  measure(dataset);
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

bool mp_dataset_read(const mp_dataset *dataset, int64_t first, int64_t rows, mp_number_type as,
                     void *out) {
  if (rows == 0 || dataset->components == 0 || mp_failed())
    return !mp_failed();
  hsize_t start[H5S_MAX_RANK] = {(hsize_t)first}, count[H5S_MAX_RANK];
  memcpy(count, dataset->extents, sizeof count);
  count[0] = (hsize_t)rows;
  MP_H5_SCRATCH const hid_t in_file = H5Dget_space(dataset->handle);
  MP_H5_SCRATCH const hid_t in_memory = H5Screate_simple(dataset->rank, count, NULL);
  if ((dataset->rank > 0 &&
       H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) < 0) ||
      H5Dread(dataset->handle, mp_h5_native_type(as), in_memory, in_file, H5P_DEFAULT, out) < 0)
    return mp_fail(MP_BAD_INPUT,
                   "%s: rows %" PRId64 " to %" PRId64 " cannot be read (%s); the file is damaged, "
                   "or uses a compression other than deflate",
                   dataset->label, first, first + rows - 1, mp_h5_reason());
  return true;
}
