#include "io/formats/exodus/container.h"

#ifdef MP_WITH_NETCDF

#include "io/dataset/derived.h"
#include "io/dataset/stored.h"
#include "io/text/names.h"
#include "kernels/base/host.h"

#include <errno.h>
#include <inttypes.h>
#include <netcdf.h>
#include <stdlib.h>

enum { LONGEST_TEXT = 1024 };

typedef struct {
  int id, rank; // The id is negative if there is no such variable.
  nc_type type;
  int64_t extents[MP_MAX_AXES];
} variable_shape;

static bool check(const mp_netcdf *netcdf, int status, const char *what) {
  return status == NC_NOERR ||
         mp_fail(MP_BAD_INPUT, "%s: %s cannot be read (%s); the file is damaged",
                 netcdf->file->path, what, nc_strerror(status));
}

static void watch_library(const char *path) {
  if (mp_current->hooks.watches_library)
    mp_current->hooks.watches_library(path);
}

static void open_in_library(mp_netcdf *netcdf) {
  // netCDF would fetch a path that looks like a URL, which an absolute one never does.
  MP_HOST_SCRATCH char *absolute = realpath(netcdf->file->path, NULL);
  const mp_h5_error_handler handler = mp_h5_catch_errors(); // netCDF replaces it.
  int id = -1;
  watch_library(netcdf->file->path);
  const int status = absolute ? nc_open(absolute, NC_NOWRITE, &id) : ENOENT;
  watch_library(NULL);
  if (check(netcdf, status, "the netCDF header"))
    netcdf->id = id;
  mp_h5_restore_errors(handler);
}

mp_netcdf mp_netcdf_open(mp_dataset_pool *pool, const char *path) {
  mp_netcdf netcdf = {pool, mp_input_files_add(&pool->files, path), -1, .hdf5 = H5I_INVALID_HID};
  if (!netcdf.file)
    return netcdf;
  if (mp_classic_recognise(path))
    netcdf.layout = mp_classic_read_layout(path);
  else if (mp_h5_recognise(path))
    netcdf.hdf5 = mp_h5_open(path);
  else
    mp_fail(MP_BAD_INPUT, "%s is not a netCDF file; copy or write it again", path);
  if (!mp_failed())
    open_in_library(&netcdf);
  return netcdf;
}

void mp_netcdf_close(mp_netcdf *netcdf) {
  if (netcdf->id >= 0)
    nc_close(netcdf->id);
  mp_h5_close_variable(&netcdf->hdf5);
  free(netcdf->layout.variables);
}

static int64_t length_of(const mp_netcdf *netcdf, int dimension, const char *what) {
  size_t length = 0;
  check(netcdf, nc_inq_dimlen(netcdf->id, dimension, &length), what);
  return (int64_t)MP_MIN(length, (size_t)MP_ABSURD_COUNT);
}

int64_t mp_netcdf_length(const mp_netcdf *netcdf, const char *dimension) {
  int id;
  return mp_failed() || nc_inq_dimid(netcdf->id, dimension, &id) != NC_NOERR
             ? 0
             : length_of(netcdf, id, dimension);
}

int mp_netcdf_count(const mp_netcdf *netcdf, const char *dimension) {
  const int64_t count = mp_netcdf_length(netcdf, dimension);
  if (count > 0 && count > MP_MIN(netcdf->file->status.st_size / 4, INT32_MAX))
    mp_fail(MP_BAD_INPUT, "%s: %s is %" PRId64 ", which is more than the file can hold",
            netcdf->file->path, dimension, count);
  return mp_failed() ? 0 : (int)count;
}

static int find_id(const mp_netcdf *netcdf, const char *variable) {
  int id;
  return mp_failed() || nc_inq_varid(netcdf->id, variable, &id) != NC_NOERR ? -1 : id;
}

bool mp_netcdf_has(const mp_netcdf *netcdf, const char *variable) {
  return find_id(netcdf, variable) >= 0;
}

static variable_shape find_shape(const mp_netcdf *netcdf, const char *variable) {
  variable_shape shape = {.id = find_id(netcdf, variable)};
  int dimensions[MP_MAX_AXES] = {0};
  if (shape.id < 0 ||
      !check(netcdf, nc_inq_varndims(netcdf->id, shape.id, &shape.rank), variable) ||
      !check(netcdf,
             shape.rank > MP_MAX_AXES
                 ? NC_EMAXDIMS
                 : nc_inq_var(netcdf->id, shape.id, NULL, &shape.type, NULL, dimensions, NULL),
             variable))
    return (variable_shape){.id = -1};
  for (int axis = 0; axis < shape.rank; axis++)
    shape.extents[axis] = length_of(netcdf, dimensions[axis], variable);
  return shape;
}

// `*type` gets the type of its numbers.
static variable_shape require_numbers(const mp_netcdf *netcdf, const char *variable,
                                      mp_number_type *type) {
  static const nc_type stored[] = {NC_BYTE, NC_UBYTE, NC_SHORT,  NC_USHORT, NC_INT,
                                   NC_UINT, NC_INT64, NC_UINT64, NC_FLOAT,  NC_DOUBLE};
  const variable_shape shape = find_shape(netcdf, variable);
  for (*type = MP_INT8; *type < MP_FLOAT64 && stored[*type] != shape.type;)
    ++*type;
  if (!mp_failed() && (stored[*type] != shape.type || shape.rank == 0))
    mp_fail(MP_BAD_INPUT, "%s: the variable %s %s", netcdf->file->path, variable,
            shape.id < 0 ? "is missing" : "must be an array of numbers");
  return shape;
}

// A variable of a classic file, or one of its records, in this shape.
static const mp_dataset *classic_values(const mp_netcdf *netcdf, const char *variable,
                                        const variable_shape *shape, mp_number_type type,
                                        int64_t record) {
  const mp_classic_variable *place = &netcdf->layout.variables[shape->id];
  MP_HOST_SCRATCH char *label = mp_format("%s: %s", netcdf->file->path, variable);
  const mp_dataset *values = mp_dataset_of_file(
      netcdf->pool, label, netcdf->file, place->address + record * netcdf->layout.record_bytes,
      type, __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__, place->bytes / (int64_t)mp_number_bytes(type));
  return mp_dataset_reshape(values, 0, shape->rank, shape->extents);
}

static bool has_records(const mp_netcdf *netcdf, const variable_shape *shape) {
  return netcdf->hdf5 < 0 && netcdf->layout.variables[shape->id].has_records;
}

const mp_dataset *mp_netcdf_array(const mp_netcdf *netcdf, const char *variable) {
  mp_number_type type;
  const variable_shape shape = require_numbers(netcdf, variable, &type);
  if (!mp_failed() && has_records(netcdf, &shape))
    mp_fail(MP_BAD_INPUT, "%s: the variable %s must not have time steps", netcdf->file->path,
            variable);
  return mp_failed()         ? NULL
         : netcdf->hdf5 >= 0 ? mp_h5_dataset_open(netcdf->pool, netcdf->hdf5, variable)
                             : classic_values(netcdf, variable, &shape, type, 0);
}

static const mp_dataset *refuse_entry(const mp_netcdf *netcdf, const char *variable,
                                      int64_t entry) {
  if (!mp_failed())
    mp_fail(MP_BAD_INPUT, "%s: the variable %s has no values for its step or axis %" PRId64,
            netcdf->file->path, variable, entry);
  return NULL;
}

const mp_dataset *mp_netcdf_entry(const mp_netcdf *netcdf, const char *variable, int64_t entry) {
  mp_number_type type;
  variable_shape shape = require_numbers(netcdf, variable, &type);
  if (mp_failed() || shape.rank < 2 || entry >= shape.extents[0])
    return refuse_entry(netcdf, variable, entry);
  if (has_records(netcdf, &shape)) {
    memmove(shape.extents, shape.extents + 1, (size_t)--shape.rank * sizeof *shape.extents);
    return classic_values(netcdf, variable, &shape, type, entry);
  }
  // In netCDF-4 a variable ends with the last step that it was written for.
  const mp_dataset *all = mp_netcdf_array(netcdf, variable);
  if (!all || all->rank < 2 || entry >= all->rows || mp_dataset_size(all) >= MP_ABSURD_COUNT)
    return refuse_entry(netcdf, variable, entry);
  return mp_dataset_reshape(all, entry * all->components, all->rank - 1, all->extents + 1);
}

void *mp_netcdf_read(const mp_netcdf *netcdf, const char *variable, int count, mp_number_type as) {
  mp_number_type type;
  const variable_shape shape = require_numbers(netcdf, variable, &type);
  if (!mp_failed() && (shape.rank != 1 || shape.extents[0] != count))
    mp_fail(MP_BAD_INPUT, "%s: the variable %s must be a list of %d numbers", netcdf->file->path,
            variable, count);
  if (mp_failed())
    return NULL;
  void *values = mp_host_alloc((size_t)count, mp_number_bytes(as));
  if (check(netcdf,
            as == MP_INT64 ? nc_get_var_longlong(netcdf->id, shape.id, values)
                           : nc_get_var_double(netcdf->id, shape.id, values),
            variable))
    return values;
  free(values);
  return NULL;
}

char *mp_netcdf_attribute(const mp_netcdf *netcdf, const char *variable, const char *attribute) {
  const int id = find_id(netcdf, variable);
  char text[LONGEST_TEXT + 1] = "";
  nc_type type;
  size_t length;
  if (id >= 0 && nc_inq_att(netcdf->id, id, attribute, &type, &length) == NC_NOERR &&
      type == NC_CHAR && length <= LONGEST_TEXT)
    check(netcdf, nc_get_att_text(netcdf->id, id, attribute, text), attribute);
  return mp_name_trim(text, LONGEST_TEXT);
}

char *mp_netcdf_text(const mp_netcdf *netcdf, const char *variable, int row) {
  const variable_shape shape = find_shape(netcdf, variable);
  char text[LONGEST_TEXT + 1] = "";
  if (shape.rank == 2 && shape.type == NC_CHAR && row < shape.extents[0])
    check(netcdf,
          nc_get_vara_text(netcdf->id, shape.id, (size_t[]){(size_t)row, 0},
                           (size_t[]){1, (size_t)MP_MIN(shape.extents[1], LONGEST_TEXT)}, text),
          variable);
  return mp_name_trim(text, LONGEST_TEXT);
}

#endif
