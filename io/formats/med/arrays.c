// MED's attributes and arrays.
#include "io/formats/med/reader.h"

#include "io/dataset/derived.h"
#include "kernels/base/host.h"

#include <inttypes.h>

static bool read_number(hid_t object, const char *attribute, hid_t type, void *out) {
  if (H5Aexists(object, attribute) <= 0)
    return false;
  MP_H5_SCRATCH const hid_t handle = H5Aopen(object, attribute, H5P_DEFAULT);
  MP_H5_SCRATCH const hid_t space = H5Aget_space(handle);
  if (H5Sget_simple_extent_npoints(space) == 1 && H5Aread(handle, type, out) >= 0)
    return true;
  MP_HOST_SCRATCH char *label = mp_h5_label(object, attribute);
  return mp_fail(MP_BAD_INPUT, "%s, an attribute, must be one number", label);
}

int64_t mp_med_read_integer(hid_t object, const char *attribute, int64_t otherwise) {
  int64_t value;
  return read_number(object, attribute, H5T_NATIVE_INT64, &value) ? value : otherwise;
}

double mp_med_read_real(hid_t object, const char *attribute, double otherwise) {
  double value;
  return read_number(object, attribute, H5T_NATIVE_DOUBLE, &value) ? value : otherwise;
}

typedef struct {
  mp_derived_dataset derived;
  const uint8_t *order;
} transposed_dataset;

static void spread(char *to, size_t pitch, const char *from, size_t bytes, int64_t count) {
  for (const char *end = from + (size_t)count * bytes; from < end; from += bytes, to += pitch)
    if (bytes == 4) // A constant size makes it one move.
      memcpy(to, from, 4);
    else if (bytes == 8)
      memcpy(to, from, 8);
    else
      memcpy(to, from, bytes);
}

static bool read_transposed(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const transposed_dataset *self = (const transposed_dataset *)dataset;
  const int64_t width = dataset->components;
  const size_t bytes = mp_number_bytes(dataset->type);
  MP_HOST_SCRATCH char *run = mp_host_alloc_unset((size_t)(count / width + 1) * bytes);
  for (int64_t at = 0; at < MP_MIN(width, count); at++) {
    const int64_t row = (first + at) / width, column = (first + at) % width;
    const int64_t rows = (count - at + width - 1) / width;
    const int64_t stored = self->order ? self->order[column] : column;
    if (!mp_dataset_read_values(self->derived.parts[0], stored * dataset->rows + row, rows,
                                dataset->type, run))
      return false;
    spread((char *)out + (size_t)at * bytes, (size_t)width * bytes, run, bytes, rows);
  }
  return true;
}

const mp_dataset *mp_med_open_array(mp_source *source, hid_t group, const char *name, int64_t rows,
                                    int64_t width, const uint8_t *order) {
  static const mp_dataset_kind kind = {
      .read_values = read_transposed, .release = mp_derived_release, .needs_buffers = true};
  const mp_dataset *stored = mp_h5_dataset_open(&source->pool, group, name);
  if (!stored)
    return NULL;
  const int64_t size = mp_dataset_size(stored);
  if (!stored->is_numeric || size % width != 0 || size / width != rows)
    mp_fail(MP_BAD_INPUT,
            "%s has %" PRId64 " values, and must have %" PRId64 " rows of %" PRId64 " numbers",
            stored->label, size, rows, width);
  if (width == 1)
    return mp_dataset_reshape(stored, 0, 1, &rows);
  transposed_dataset *self =
      mp_derived_new(&kind, sizeof *self, NULL, mp_hash_text(0, "transpose"), &stored, 1);
  if (!self)
    return NULL;
  self->order = order;
  mp_dataset_set_shape(&self->derived.dataset, 2, (int64_t[]){rows, width});
  return &self->derived.dataset;
}
