#include "pipeline/export/cgns_file.h"

#include "io/formats/cgns/conventions.h"
#include "io/hdf5/create.h"
#include "kernels/base/host.h"

#include <errno.h>
#include <stdlib.h>

struct mp_cgns_new_node {
  int parent;
  char *name;
  const char *label;
  mp_cgns_shape shape; // It has no array if there are no rows.
  void *values;
};

struct mp_cgns_stretch {
  int node;
  int64_t offset; // In bytes.
};

int mp_cgns_add_array(mp_cgns_file *file, int parent, const char *name, const char *label,
                      mp_cgns_shape shape, const void *values) {
  const size_t bytes =
      (size_t)(shape.rows * MP_MAX(shape.columns, 1)) * mp_number_bytes(shape.type);
  *MP_APPEND(file->nodes, file->node_count) =
      (mp_cgns_new_node){parent, mp_text_copy(name), label, shape,
                         values ? memcpy(mp_host_alloc_unset(bytes), values, bytes) : NULL};
  return file->node_count - 1;
}

int mp_cgns_add_node(mp_cgns_file *file, int parent, const char *name, const char *label) {
  return mp_cgns_add_array(file, parent, name, label, (mp_cgns_shape){0}, NULL);
}

int mp_cgns_add_integers(mp_cgns_file *file, int parent, const char *name, const char *label,
                         mp_cgns_shape shape, const int64_t *values) {
  MP_HOST_SCRATCH void *stored = mp_host_alloc((size_t)shape.rows, sizeof *values);
  for (int at = 0; at < shape.rows; at++)
    mp_cgns_store_integer(stored, at, shape.type, values[at]);
  return mp_cgns_add_array(file, parent, name, label, shape, stored);
}

int mp_cgns_add_text(mp_cgns_file *file, int parent, const char *name, const char *label,
                     const char *text) {
  return mp_cgns_add_array(file, parent, name, label,
                           (mp_cgns_shape){MP_INT8, (int64_t)strlen(text), 0}, text);
}

void mp_cgns_fill(mp_cgns_file *file, int node, int64_t first, int64_t rows, int width,
                  mp_record_maker *make, mp_maker_context context) {
  const size_t bytes = mp_number_bytes(file->nodes[node].shape.type);
  mp_record_file_add_records(&file->records, rows, (size_t)width * bytes, make, context);
  *MP_APPEND(file->stretches, file->stretch_count) =
      (mp_cgns_stretch){node, first * (int64_t)bytes};
}

static bool write_attribute(hid_t group, const char *name, hid_t type, hid_t space,
                            const void *value) {
  MP_H5_SCRATCH const hid_t attribute =
      H5Acreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  return H5Awrite(attribute, type, value) >= 0;
}

// The CGNS library reads these into buffers of just this size, and needs their NUL.
static bool write_word(hid_t group, const char *name, const char *word, size_t longest) {
  char padded[MP_CGNS_LONGEST_NAME + 1] = "";
  snprintf(padded, sizeof padded, "%s", word);
  MP_H5_SCRATCH const hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
  return H5Tset_size(type, longest + 1) >= 0 && write_attribute(group, name, type, space, padded);
}

static bool describe_group(hid_t group, const char *name, const char *label, const char *code) {
  return write_word(group, "name", name, MP_CGNS_LONGEST_NAME) &&
         write_word(group, "label", label, MP_CGNS_LONGEST_NAME) &&
         write_word(group, "type", code, 2);
}

static bool describe_root(hid_t file) {
  static const char format[] = "IEEE_LITTLE_32";
  // The oldest that reads the file. That of the library would make its bytes depend on the build.
  static const char version[MP_CGNS_LONGEST_NAME + 1] = "HDF5 Version 1.8.0";
  return describe_group(file, "HDF5 MotherNode", "Root Node of HDF5 File", "MT") &&
         mp_h5_write_small(file, " format", sizeof format, 1, H5T_NATIVE_INT8, format) &&
         mp_h5_write_small(file, " hdf5version", sizeof version, 1, H5T_NATIVE_INT8, version);
}

static bool create_array(hid_t group, const mp_cgns_new_node *node, int64_t *address) {
  const mp_cgns_shape shape = node->shape;
  const hid_t type = mp_h5_native_type(shape.type);
  MP_H5_SCRATCH const hid_t dataset =
      mp_h5_reserve(group, " data", type, shape.columns > 0 ? 2 : 1,
                    (hsize_t[]){(hsize_t)shape.rows, (hsize_t)shape.columns}, address);
  return dataset >= 0 && *address >= 0 &&
         (!node->values ||
          H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, node->values) >= 0);
}

// The library lists a node's children in the order of their creation.
static hid_t ordered_properties(hid_t property_class) {
  const hid_t properties = mp_h5_timeless_properties(property_class);
  H5Pset_link_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
  return properties;
}

static bool fill_group(hid_t group, const mp_cgns_new_node *node, int64_t *address) {
  static const char *const codes[] = {[MP_INT8] = "C1",
                                      [MP_INT32] = "I4",
                                      [MP_INT64] = "I8",
                                      [MP_FLOAT32] = "R4",
                                      [MP_FLOAT64] = "R8"};
  const bool has_array = node->shape.rows > 0;
  MP_H5_SCRATCH const hid_t one = H5Screate_simple(1, (hsize_t[]){1}, NULL);
  return describe_group(group, node->name, node->label,
                        has_array ? codes[node->shape.type] : "MT") &&
         write_attribute(group, "flags", H5T_NATIVE_INT32, one, &(int32_t){1}) &&
         (!has_array || create_array(group, node, address));
}

static bool lay_out(const char *path, const void *context, int64_t *addresses) {
  const mp_cgns_file *file = context;
  MP_H5_SCRATCH const hid_t of_file = ordered_properties(H5P_FILE_CREATE),
                            of_groups = ordered_properties(H5P_GROUP_CREATE);
  MP_HOST_SCRATCH hid_t *groups = MP_HOST_NEW(hid_t, file->node_count);
  MP_HOST_SCRATCH int64_t *arrays = MP_HOST_NEW(int64_t, file->node_count);
  errno = 0;
  const hid_t root = H5Fcreate(path, H5F_ACC_TRUNC, of_file, H5P_DEFAULT);
  bool ok = root >= 0 && describe_root(root);
  for (int at = 0; ok && at < file->node_count; at++) {
    const mp_cgns_new_node *node = &file->nodes[at];
    groups[at] = H5Gcreate2(node->parent == MP_CGNS_ROOT ? root : groups[node->parent], node->name,
                            H5P_DEFAULT, of_groups, H5P_DEFAULT);
    ok = fill_group(groups[at], node, &arrays[at]);
  }
  for (int at = 0; at < file->node_count; at++)
    mp_h5_close_variable(&groups[at]);
  for (int at = 0; at < file->stretch_count; at++)
    addresses[at] = arrays[file->stretches[at].node] + file->stretches[at].offset;
  return mp_h5_close_file(root, file->path, ok);
}

void mp_cgns_write(mp_cgns_file *file, mp_atomic_batch *batch) {
  mp_record_file_write(&file->records, file->path, lay_out, file, batch);
  for (int at = 0; at < file->node_count; at++) {
    free(file->nodes[at].name);
    free(file->nodes[at].values);
  }
  free(file->nodes);
  free(file->stretches);
  *file = (mp_cgns_file){0};
}
