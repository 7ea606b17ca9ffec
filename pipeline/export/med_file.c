#include "pipeline/export/med_file.h"

#include "io/hdf5/create.h"
#include "kernels/base/host.h"

#include <stdlib.h>

typedef struct {
  const char *name;
  char *text; // Or NULL for a number.
  bool is_real;
  int64_t integer;
  double real;
} attribute;

// An array has runs, a small dataset has bytes, and a group has neither.
struct mp_med_object {
  char *path, *bytes;
  mp_number_type type;
  int64_t rows;
  int runs, first_section, width;
  attribute *attributes;
  int attribute_count;
};

static const char *add_object(mp_med_file *file, const char *parent, const char *name,
                              mp_med_object object) {
  object.path = mp_format("%s/%s", parent, name);
  *MP_APPEND(file->objects, file->count) = object;
  return object.path;
}

const char *mp_med_add_group(mp_med_file *file, const char *parent, const char *name) {
  return add_object(file, parent, name, (mp_med_object){0});
}

void mp_med_add_array(mp_med_file *file, const char *parent, const char *name, mp_number_type type,
                      int64_t rows, int runs) {
  add_object(file, parent, name,
             (mp_med_object){
                 .type = type, .rows = rows, .runs = runs, .first_section = file->records.count});
}

void mp_med_add_bytes(mp_med_file *file, const char *parent, const char *name, char *bytes,
                      int64_t rows, int width) {
  add_object(file, parent, name, (mp_med_object){.bytes = bytes, .rows = rows, .width = width});
}

static void set_attribute(mp_med_file *file, attribute added) {
  mp_med_object *last = &file->objects[file->count - 1];
  *MP_APPEND(last->attributes, last->attribute_count) = added;
}

void mp_med_set_integer(mp_med_file *file, const char *name, int64_t value) {
  set_attribute(file, (attribute){name, .integer = value});
}

void mp_med_set_text(mp_med_file *file, const char *name, const char *text) {
  set_attribute(file, (attribute){name, .text = mp_text_copy(text)});
}

const char *mp_med_add_step(mp_med_file *file, const char *parent, int step, double time) {
  MP_HOST_SCRATCH char *name = mp_format("%020d%020d", step, step);
  const char *path = mp_med_add_group(file, parent, name);
  mp_med_set_integer(file, "NDT", step);
  mp_med_set_integer(file, "NOR", step);
  set_attribute(file, (attribute){"PDT", .is_real = true, .real = time});
  return path;
}

// Texts end in a NUL, as MED's library writes them.
static bool write_attribute(hid_t object, const attribute *one) {
  MP_H5_SCRATCH const hid_t type = H5Tcopy(one->text                  ? H5T_C_S1
                                           : one->is_real             ? H5T_NATIVE_DOUBLE
                                           : one->integer > INT32_MAX ? H5T_NATIVE_INT64
                                                                      : H5T_NATIVE_INT32);
  if (one->text)
    H5Tset_size(type, strlen(one->text) + 1);
  MP_H5_SCRATCH const hid_t space = H5Screate(H5S_SCALAR);
  MP_H5_SCRATCH const hid_t handle =
      H5Acreate2(object, one->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  return (one->text      ? H5Awrite(handle, type, one->text)
          : one->is_real ? H5Awrite(handle, type, &one->real)
                         : H5Awrite(handle, H5T_NATIVE_INT64, &one->integer)) >= 0;
}

// MED's library lists families and steps in the order of their creation.
static hid_t create_group(hid_t file, const char *path) {
  MP_H5_SCRATCH const hid_t creation = mp_h5_timeless_properties(H5P_GROUP_CREATE);
  H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
  return H5Gcreate2(file, path, H5P_DEFAULT, creation, H5P_DEFAULT);
}

static hid_t create_bytes(hid_t file, const mp_med_object *object) {
  MP_H5_SCRATCH const hid_t type =
      H5Tarray_create2(H5T_NATIVE_INT8, 1, &(hsize_t){(hsize_t)object->width});
  return mp_h5_write_small(file, object->path, object->rows, 1, type, object->bytes)
             ? H5Dopen2(file, object->path, H5P_DEFAULT)
             : H5I_INVALID_HID;
}

static hid_t create_array(hid_t file, const mp_med_object *object, int64_t *addresses) {
  int64_t start;
  const hid_t dataset = mp_h5_reserve(file, object->path, mp_h5_native_type(object->type), 1,
                                      &(hsize_t){(hsize_t)(object->rows * object->runs)}, &start);
  for (int run = 0; run < object->runs; run++)
    addresses[object->first_section + run] =
        start + run * object->rows * (int64_t)mp_number_bytes(object->type);
  return dataset;
}

static bool lay_out(const char *path, const void *context, int64_t *addresses) {
  const mp_med_file *plan = context;
  const hid_t file = mp_h5_create_file(path);
  bool ok = file >= 0;
  for (const mp_med_object *object = plan->objects; ok && object < plan->objects + plan->count;
       object++) {
    MP_H5_SCRATCH const hid_t handle = object->runs    ? create_array(file, object, addresses)
                                       : object->bytes ? create_bytes(file, object)
                                                       : create_group(file, object->path);
    ok = handle >= 0;
    for (int at = 0; ok && at < object->attribute_count; at++)
      ok = write_attribute(handle, &object->attributes[at]);
  }
  return mp_h5_close_file(file, plan->path, ok);
}

void mp_med_file_write(mp_med_file *file, mp_atomic_batch *batch) {
  mp_record_file_write(&file->records, file->path, lay_out, file, batch);
  for (mp_med_object *object = file->objects; object < file->objects + file->count; object++) {
    for (int at = 0; at < object->attribute_count; at++)
      free(object->attributes[at].text);
    free(object->attributes);
    free(object->bytes);
    free(object->path);
  }
  free(file->objects);
  *file = (mp_med_file){0};
}
