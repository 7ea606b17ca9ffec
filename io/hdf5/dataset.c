// Only a few datasets are open at a time, as each keeps its file open, with a descriptor and over
// half a megabyte of caches. The others are opened again when they are read. Any threads
// read contiguous values of a native type, or inflate chunks of one, without HDF5.
#include "io/hdf5/dataset.h"

#include "io/dataset/chunked.h"
#include "io/dataset/stored.h"
#include "io/hdf5/chunks.h"
#include "io/hdf5/storage.h"
#include "io/hdf5/virtual.h"
#include "kernels/base/host.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
  mp_dataset dataset;
  char *file_path, *name;
  hid_t access, handle; // The latter is negative while the dataset is closed.
  bool has_axes;
  bool may_lack_chunks;
  const mp_dataset *plain; // The same values as a raw file, or NULL.
  mp_h5_virtual *sources;  // Or NULL.
  mp_h5_chunks chunks;
} h5_dataset;

static char *file_path_of(hid_t object) {
  char path[PATH_MAX] = "";
  H5Fget_name(object, path, sizeof path);
  return mp_text_copy(path);
}

static char *whole_name(hid_t group, const char *name) {
  char path[PATH_MAX] = "";
  if (name[0] != '/')
    H5Iget_name(group, path, sizeof path);
  const bool needs_slash = name[0] != '/' && strcmp(path, "/") != 0;
  return mp_format("%s%s%s", path, needs_slash ? "/" : "", name);
}

char *mp_h5_label(hid_t group, const char *name) {
  MP_HOST_SCRATCH char *file = file_path_of(group), *path = whole_name(group, name);
  return mp_format("%s: %s", file, path);
}

hid_t mp_h5_open_input(mp_dataset_pool *pool, const char *path) {
  return mp_input_files_add(&pool->files, path) ? mp_h5_open(path) : H5I_INVALID_HID;
}

// A callback that lists the file that holds an external link. list_file_of adds the last target.
// NOLINTBEGIN(readability-non-const-parameter)
static herr_t list_linking_file(const char *file, const char *group, const char *target_file,
                                const char *target, unsigned *flags, hid_t access, void *pool) {
  (void)group, (void)target_file, (void)target, (void)flags, (void)access;
  mp_input_files_add(&((mp_dataset_pool *)pool)->files, file);
  return 0;
}
// NOLINTEND(readability-non-const-parameter)

static const mp_input_file *list_file_of(mp_dataset_pool *pool, hid_t object) {
  MP_HOST_SCRATCH char *path = file_path_of(object);
  return mp_input_files_add(&pool->files, path);
}

hid_t mp_h5_open_input_group(mp_dataset_pool *pool, hid_t parent, const char *name) {
  MP_H5_SCRATCH const hid_t access = H5Pcreate(H5P_GROUP_ACCESS);
  H5Pset_elink_cb(access, list_linking_file, pool);
  const hid_t group = H5Gopen2(parent, name, access);
  if (group >= 0)
    list_file_of(pool, group);
  return group;
}

static void close_handle(h5_dataset *self) {
  mp_h5_close_variable(&self->handle);
  self->handle = H5I_INVALID_HID;
}

// Caches the handle, and closes the one that has been open longest.
static void keep_open(h5_dataset *self, hid_t handle) {
  mp_dataset_pool *pool = self->dataset.pool;
  mp_dataset **slot = &pool->open_in_hdf5[pool->next_to_close];
  pool->next_to_close = (pool->next_to_close + 1) % MP_MAX_OPEN_DATASETS;
  if (*slot)
    close_handle((h5_dataset *)*slot);
  *slot = &self->dataset;
  self->handle = handle;
}

hid_t mp_h5_dataset_handle(const mp_dataset *dataset) {
  h5_dataset *self = (h5_dataset *)dataset; // The handle is a cache.
  if (self->handle >= 0)
    return self->handle;
  MP_H5_SCRATCH const hid_t file = mp_h5_open_input(dataset->pool, self->file_path);
  keep_open(self, H5Dopen2(file, self->name, self->access));
  if (self->handle < 0)
    mp_fail(MP_BAD_INPUT, "%s cannot be opened a second time (%s)", dataset->label, mp_h5_reason());
  else
    list_file_of(dataset->pool, self->handle);
  return self->handle;
}

hid_t mp_h5_dataset_space(const mp_dataset *dataset) {
  return ((const h5_dataset *)dataset)->has_axes
             ? H5Screate_simple(dataset->rank, (const hsize_t *)dataset->extents, NULL)
             : H5Screate(H5S_SCALAR);
}

static H5T_conv_ret_t refuse_to_clamp(H5T_conv_except_t exception, hid_t from_type, hid_t to_type,
                                      void *from, void *to, void *has_clamped) {
  (void)from_type, (void)from, (void)to;
  const bool is_special = exception == H5T_CONV_EXCEPT_PINF || exception == H5T_CONV_EXCEPT_NINF ||
                          exception == H5T_CONV_EXCEPT_NAN;
  if (is_special && H5Tget_class(to_type) == H5T_FLOAT)
    return H5T_CONV_UNHANDLED;
  *(bool *)has_clamped = true;
  return H5T_CONV_ABORT;
}

bool mp_h5_dataset_read_selection(const mp_dataset *dataset, hid_t in_file, hid_t in_memory,
                                  mp_number_type as, void *out) {
  const h5_dataset *self = (const h5_dataset *)dataset;
  if (self->sources)
    return mp_h5_virtual_read(self->sources, in_file, in_memory, as, out);
  if (dataset->is_unwritten)
    return mp_h5_refuse_unwritten(dataset, in_file);
  const hid_t handle = mp_h5_dataset_handle(dataset);
  if (mp_failed() || (self->may_lack_chunks && !mp_h5_check_chunks(dataset, handle, in_file)))
    return false;
  bool has_clamped = false;
  MP_H5_SCRATCH const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_type_conv_cb(transfer, refuse_to_clamp, &has_clamped);
  if (H5Dread(handle, mp_h5_native_type(as), in_memory, in_file, transfer, out) >= 0)
    return true;
  if (has_clamped)
    return mp_fail(MP_BAD_INPUT, "%s must be read as %s, which cannot hold one of its values",
                   dataset->label, mp_number_name(as));
  MP_HOST_SCRATCH char *reason = mp_text_copy(mp_h5_reason());
  hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {0};
  H5Sget_select_bounds(in_file, low, high);
  MP_HOST_SCRATCH char *message = mp_h5_describe_damage(dataset, low[0], high[0], reason);
  return mp_fail(MP_BAD_INPUT, "%s", message);
}

static bool read_slab_locked(const mp_dataset *dataset, const mp_axis_range *slab, void *out) {
  hsize_t start[MP_MAX_AXES], stride[MP_MAX_AXES], count[MP_MAX_AXES];
  for (int axis = 0; axis < dataset->rank; axis++) {
    start[axis] = (hsize_t)slab[axis].start;
    stride[axis] = (hsize_t)slab[axis].stride;
    count[axis] = (hsize_t)slab[axis].count;
  }
  MP_H5_SCRATCH const hid_t in_file = mp_h5_dataset_space(dataset);
  MP_H5_SCRATCH const hid_t in_memory = H5Screate_simple(dataset->rank, count, NULL);
  if (((const h5_dataset *)dataset)->has_axes)
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, stride, count, NULL);
  return mp_h5_dataset_read_selection(dataset, in_file, in_memory, dataset->type, out);
}

static bool read_slab(const mp_dataset *dataset, const mp_axis_range *slab, void *out) {
  bool is_read;
#pragma omp critical(hdf5)
  {
    const mp_h5_error_handler handler = mp_h5_catch_errors();
    is_read = read_slab_locked(dataset, slab, out);
    mp_h5_restore_errors(handler);
  }
  return is_read;
}

static bool read_chunks(const mp_dataset *dataset, const mp_axis_range *slab, void *out) {
  return mp_chunked_read_slab(&((const h5_dataset *)dataset)->chunks.source, slab, out);
}

static bool read_plain(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  return mp_dataset_read_values(((const h5_dataset *)dataset)->plain, first, count, dataset->type,
                                out);
}

static void release(mp_dataset *dataset) {
  h5_dataset *self = (h5_dataset *)dataset;
  close_handle(self);
  mp_h5_close_variable(&self->access);
  mp_h5_virtual_free(self->sources);
  free(self->file_path);
  free(self->name);
}

static const mp_dataset_kind through_hdf5 = {.read_slab = read_slab, .release = release},
                             as_chunks = {.read_slab = read_chunks, .release = release},
                             as_raw_file = {.read_values = read_plain, .release = release};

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

static void measure(h5_dataset *self, hid_t handle) {
  MP_H5_SCRATCH const hid_t space = H5Dget_space(handle);
  hsize_t stored[H5S_MAX_RANK] = {(hsize_t)H5Sget_simple_extent_npoints(space)};
  const int rank = H5Sget_simple_extent_dims(space, stored, NULL);
  if (rank < 0)
    mp_fail(MP_BAD_INPUT, "%s: its shape cannot be read; a file that it draws on is damaged",
            self->dataset.label);
  int64_t extents[H5S_MAX_RANK];
  for (int axis = 0; axis < H5S_MAX_RANK; axis++)
    extents[axis] = (int64_t)MP_MIN(stored[axis], (hsize_t)MP_ABSURD_COUNT);
  self->has_axes = rank > 0;
  mp_dataset_set_shape(&self->dataset, MP_MAX(rank, 1), extents);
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

static void inspect_chunks(h5_dataset *self, hid_t handle, const mp_input_file *file,
                           hid_t creation, bool is_native) {
  mp_dataset *dataset = &self->dataset;
  mp_h5_prepare_filters(dataset, creation, self->access);
  const double share = mp_h5_share_of_chunks_written(dataset, handle, creation);
  const bool is_filled = share < 1 && mp_h5_accept_fill_value(dataset, creation);
  self->may_lack_chunks = share < 1 && !is_filled;
  dataset->is_unwritten = self->may_lack_chunks && share == 0;
  self->chunks = (mp_h5_chunks){.handle_of = mp_h5_dataset_handle,
                                .file_bytes = file->status.st_size,
                                .may_lack_chunks = self->may_lack_chunks};
  if (is_native && !is_filled && !dataset->is_unwritten &&
      mp_h5_chunks_prepare(&self->chunks, dataset, creation))
    dataset->kind = &as_chunks;
  // Threads take turns to read unfiltered chunks, such as VTK's offsets, but check them at once.
  dataset->is_parallel = dataset->kind == &as_chunks || H5Pget_nfilters(creation) == 0;
}

// Finds out where the values lie, and whether all are there.
static void inspect_storage(h5_dataset *self, hid_t handle, const mp_input_file *file, int depth) {
  mp_dataset *dataset = &self->dataset;
  MP_H5_SCRATCH const hid_t creation = H5Dget_create_plist(handle);
  MP_H5_SCRATCH const hid_t stored = H5Dget_type(handle);
  const H5D_layout_t layout = H5Pget_layout(creation);
  dataset->is_numeric = classify(stored, &dataset->type);
  const bool is_native =
      dataset->is_numeric && H5Tequal(stored, mp_h5_native_type(dataset->type)) > 0;
  if (layout == H5D_VIRTUAL) {
    self->sources = mp_h5_virtual_open(dataset, file->path, creation, depth);
  } else if (H5Pget_external_count(creation) > 0) {
    mp_h5_check_raw_files(dataset, file->path, creation, H5Tget_size(stored), self->access);
  } else if (layout == H5D_CHUNKED) {
    inspect_chunks(self, handle, file, creation, is_native);
  } else if (H5Dget_storage_size(handle) == 0) {
    dataset->is_unwritten =
        mp_dataset_size(dataset) > 0 && !mp_h5_accept_fill_value(dataset, creation);
  } else if (layout == H5D_CONTIGUOUS && is_native) {
    self->plain =
        mp_dataset_of_file(dataset->pool, dataset->label, file, (int64_t)H5Dget_offset(handle),
                           dataset->type, false, mp_dataset_size(dataset));
    dataset->kind = &as_raw_file;
    dataset->is_parallel = true;
  }
}

const mp_dataset *mp_h5_dataset_open_source(mp_dataset_pool *pool, hid_t group, const char *name,
                                            int depth) {
  if (mp_failed())
    return NULL;
  MP_HOST_SCRATCH char *label = mp_h5_label(group, name);
  h5_dataset *self = mp_dataset_new(pool, &through_hdf5, sizeof *self, label);
  *self = (h5_dataset){self->dataset, file_path_of(group), whole_name(group, name),
                       H5Pcreate(H5P_DATASET_ACCESS), .handle = H5I_INVALID_HID};
  self->dataset.identity = mp_hash_text(0, label);
  H5Pset_elink_cb(self->access, list_linking_file, pool);
  // This handle is not kept, as the inspection may change the access properties.
  MP_H5_SCRATCH const hid_t handle = H5Dopen2(group, name, self->access);
  if (handle < 0)
    explain_failed_open(group, name, label);
  const mp_input_file *file = handle < 0 ? NULL : list_file_of(pool, handle);
  if (!file)
    return NULL;
  measure(self, handle);
  if (!mp_failed())
    inspect_storage(self, handle, file, depth);
  return mp_failed() ? NULL : &self->dataset;
}

const mp_dataset *mp_h5_dataset_open(mp_dataset_pool *pool, hid_t group, const char *name) {
  return mp_h5_dataset_open_source(pool, group, name, 0);
}

hid_t mp_h5_require_group(mp_dataset_pool *pool, hid_t parent, const char *name) {
  const hid_t group = mp_failed() ? H5I_INVALID_HID : mp_h5_open_input_group(pool, parent, name);
  if (group < 0) {
    MP_HOST_SCRATCH char *label = mp_h5_label(parent, name);
    mp_fail(MP_BAD_INPUT,
            "%s is missing, or is not a group; if it links to another file, copy that too", label);
  }
  return group;
}
