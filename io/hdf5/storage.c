#include "io/hdf5/storage.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

char *mp_h5_describe_unwritten(const mp_dataset *dataset, uint64_t row) {
  return mp_format("%s, row %" PRIu64 ": it was never written, as when a solver is stopped; write "
                   "the file again, or if this is a field, leave it out of input.fields",
                   dataset->label, row);
}

char *mp_h5_describe_damage(const mp_dataset *dataset, uint64_t first_row, uint64_t last_row,
                            const char *reason) {
  return mp_format("%s: rows %" PRIu64 " to %" PRIu64 " cannot be read (%s); the file is damaged",
                   dataset->label, first_row, last_row, reason);
}

bool mp_h5_refuse_unwritten(const mp_dataset *dataset, hid_t selection) {
  hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0};
  H5Sget_select_bounds(selection, low, high);
  MP_HOST_SCRATCH char *message = mp_h5_describe_unwritten(dataset, low[0]);
  return mp_fail(MP_BAD_INPUT, "%s", message);
}

bool mp_h5_accept_fill_value(const mp_dataset *dataset, hid_t creation) {
  H5D_fill_value_t fill = H5D_FILL_VALUE_ERROR;
  H5D_fill_time_t time = H5D_FILL_TIME_ERROR;
  H5Pfill_value_defined(creation, &fill);
  H5Pget_fill_time(creation, &time);
  double value;
  if (dataset->pool->files.purpose != MP_FOR_FIELD || fill != H5D_FILL_VALUE_USER_DEFINED ||
      time == H5D_FILL_TIME_NEVER || H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &value) < 0)
    return false;
  mp_warn("%s was written only in part; the rest has the file's fill value, %g", dataset->label,
          value);
  return true;
}

double mp_h5_share_of_chunks_written(const mp_dataset *dataset, hid_t handle, hid_t creation) {
  hsize_t chunk[H5S_MAX_RANK], written = 0;
  MP_H5_SCRATCH const hid_t space = H5Dget_space(handle);
  if (H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != dataset->rank ||
      H5Dget_num_chunks(handle, space, &written) < 0)
    mp_fail(MP_BAD_INPUT, "%s: its index of chunks cannot be read; the file is damaged",
            dataset->label);
  double all = 1;
  for (int axis = 0; axis < dataset->rank && !mp_failed(); axis++)
    all *= ceil((double)dataset->extents[axis] / (double)chunk[axis]);
  return all > 0 ? (double)written / all : 1;
}

// Steps through the chunks of a box, the last axis fastest. Returns false after the last.
static bool next_chunk(int rank, const hsize_t *chunk, const hsize_t *low, const hsize_t *high,
                       hsize_t *corner) {
  assert(rank >= 0 && rank <= MP_MAX_AXES);
  for (int axis = rank - 1; axis >= 0; axis--) {
    corner[axis] += chunk[axis];
    if (corner[axis] <= high[axis])
      return true;
    corner[axis] = low[axis];
  }
  return false;
}

bool mp_h5_check_chunks(const mp_dataset *dataset, hid_t handle, hid_t selection) {
  MP_H5_SCRATCH const hid_t creation = H5Dget_create_plist(handle);
  hsize_t chunk[H5S_MAX_RANK], low[H5S_MAX_RANK], high[H5S_MAX_RANK];
  hsize_t corner[H5S_MAX_RANK], far_corner[H5S_MAX_RANK];
  H5Pget_chunk(creation, H5S_MAX_RANK, chunk);
  H5Sget_select_bounds(selection, low, high);
  for (int axis = 0; axis < dataset->rank; axis++)
    corner[axis] = low[axis] -= low[axis] % chunk[axis];
  do {
    hsize_t bytes = 0;
    if (H5Dget_chunk_storage_size(handle, corner, &bytes) >= 0 && bytes > 0)
      continue;
    for (int axis = 0; axis < dataset->rank; axis++)
      far_corner[axis] = corner[axis] + chunk[axis] - 1;
    if (H5Sselect_intersect_block(selection, corner, far_corner) != 0) {
      MP_H5_SCRATCH const hid_t missing = H5Dget_space(handle);
      H5Sselect_elements(missing, H5S_SELECT_SET, 1, corner);
      return mp_h5_refuse_unwritten(dataset, missing);
    }
  } while (next_chunk(dataset->rank, chunk, low, high, corner));
  return true;
}

void mp_h5_prepare_filters(const mp_dataset *dataset, hid_t creation, hid_t access) {
  const int filters = H5Pget_nfilters(creation);
  for (int at = 0; at < filters; at++) {
    char name[64] = "";
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, (unsigned)at, NULL, NULL, NULL, sizeof name, name, NULL);
    if (H5Zfilter_avail(filter) <= 0)
      mp_fail(MP_BAD_INPUT,
              "%s is compressed with filter %d (%s), which this HDF5 lacks; write it with gzip",
              dataset->label, filter, name);
  }
  hsize_t chunk[H5S_MAX_RANK];
  if (filters <= 0 || H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != dataset->rank)
    return;
  // Rows are read in pieces. The cache must hold every chunk that one row crosses, or each piece
  // inflates those chunks again.
  double bytes = 2.0 * (double)chunk[0] * (double)mp_number_bytes(dataset->type);
  for (int axis = 1; axis < dataset->rank; axis++)
    bytes *= (double)dataset->extents[axis] + (double)chunk[axis];
  H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, (size_t)MP_MIN(bytes, 0x1p36), 1.0);
}

char *mp_h5_expand_prefix(const char *prefix, const char *holder) {
  static const char origin[] = "${ORIGIN}";
  if (strncmp(prefix, origin, strlen(origin)) != 0)
    return mp_text_copy(prefix);
  MP_HOST_SCRATCH char *folder = mp_path_beside(holder, ".");
  return mp_format("%s/%s", folder, prefix + strlen(origin));
}

// HDF5 looks under HDF5_EXTFILE_PREFIX, or else in the working folder. If the files are not there,
// they are taken from beside `holder`.
static char *find_raw_folder(const char *holder, hid_t creation, hid_t access_list) {
  const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
  char name[PATH_MAX] = "";
  H5Pget_external(creation, 0, sizeof name - 1, name, NULL, NULL);
  if (!prefix || !prefix[0]) {
    prefix = access(name, F_OK) == 0 ? "." : "${ORIGIN}";
    H5Pset_efile_prefix(access_list, prefix);
  }
  return mp_h5_expand_prefix(prefix, holder);
}

void mp_h5_check_raw_files(const mp_dataset *dataset, const char *holder, hid_t creation,
                           size_t value_bytes, hid_t access) {
  MP_HOST_SCRATCH char *folder = find_raw_folder(holder, creation, access);
  double bytes_left = (double)mp_dataset_size(dataset) * (double)value_bytes;
  for (int at = 0; at < H5Pget_external_count(creation) && bytes_left > 0 && !mp_failed(); at++) {
    char name[PATH_MAX] = "";
    off_t offset = 0;
    hsize_t room = 0;
    H5Pget_external(creation, (unsigned)at, sizeof name - 1, name, &offset, &room);
    MP_HOST_SCRATCH char *path =
        name[0] == '/' ? mp_text_copy(name) : mp_format("%s/%s", folder, name);
    const mp_input_file *file = mp_input_files_add(&dataset->pool->files, path);
    const double bytes = fmin(bytes_left, (double)room);
    if (file && (double)file->status.st_size < (double)offset + bytes)
      mp_fail(MP_BAD_INPUT,
              "%s lies in %s, which is incomplete: it has %" PRId64
              " bytes, and needs %.0f; copy or write it again",
              dataset->label, path, (int64_t)file->status.st_size, (double)offset + bytes);
    bytes_left -= bytes;
  }
}
