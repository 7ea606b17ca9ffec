// Every choice here is one that ParaView 5.11 needs and the newest VTK accepts: see
// docs/formats.md.
#include "io/vtkhdf.h"

#include "kernels/host.h"

#include <errno.h>

typedef struct {
  const char *name;
  mp_number_type type;
  int64_t rows;
  int components;
} array_shape;

// Object times would make equal meshes give unequal files.
static hid_t timeless(hid_t property_class) {
  const hid_t properties = H5Pcreate(property_class);
  H5Pset_obj_track_times(properties, false);
  return properties;
}

static hid_t create_group(hid_t parent, const char *name) {
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_GROUP_CREATE);
  return H5Gcreate2(parent, name, H5P_DEFAULT, creation, H5P_DEFAULT);
}

static hid_t create_dataset(hid_t group, array_shape shape, hid_t type) {
  const hsize_t extents[2] = {(hsize_t)shape.rows, (hsize_t)shape.components};
  MP_H5_SCRATCH const hid_t space = H5Screate_simple(shape.components == 1 ? 1 : 2, extents, NULL);
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY); // The default fill time then writes nothing.
  return H5Dcreate2(group, shape.name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
}

static bool write_small(hid_t group, array_shape shape, hid_t type, const void *values) {
  MP_H5_SCRATCH const hid_t dataset = create_dataset(group, shape, type);
  return dataset >= 0 && (shape.rows == 0 || shape.components == 0 ||
                          H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

static bool write_count(hid_t root, const char *name, int64_t count) {
  return write_small(root, (array_shape){name, MP_INT64, 1, 1}, H5T_NATIVE_INT64, &count);
}

static bool reserve_large(hid_t group, array_shape shape, const char *role, int64_t *address) {
  MP_H5_SCRATCH const hid_t dataset = create_dataset(group, shape, mp_h5_native_type(shape.type));
  if (dataset < 0 || (role && role[0] && !mp_h5_write_text(dataset, "Attribute", role)))
    return false;
  const haddr_t offset = shape.rows > 0 ? H5Dget_offset(dataset) : 0;
  *address = (int64_t)offset;
  return offset != HADDR_UNDEF;
}

static bool write_version(hid_t root) {
  const int64_t version[2] = {1, 0};
  MP_H5_SCRATCH const hid_t space = H5Screate_simple(1, (const hsize_t[]){2}, NULL);
  MP_H5_SCRATCH const hid_t attribute =
      H5Acreate2(root, "Version", H5T_NATIVE_INT64, space, H5P_DEFAULT, H5P_DEFAULT);
  return H5Awrite(attribute, H5T_NATIVE_INT64, version) >= 0;
}

static bool write_tables(hid_t root, const mp_schema *schema) {
  MP_H5_SCRATCH const hid_t group = create_group(root, "FieldData");
  MP_H5_SCRATCH const hid_t text_type = H5Tcopy(H5T_C_S1);
  bool ok = group >= 0 && H5Tset_size(text_type, H5T_VARIABLE) >= 0;
  for (int at = 0; ok && at < schema->table_count; at++) {
    const mp_table *table = &schema->tables[at];
    const array_shape shape = {table->name, table->type, table->rows, table->components};
    ok = table->texts ? write_small(group, shape, text_type, table->texts)
                      : write_small(group, shape, mp_h5_native_type(table->type), table->numbers);
  }
  return ok;
}

// Readers before VTK 9.7 look for a role on the group, not on the dataset.
static bool announce_role(hid_t group, const mp_field *field) {
  for (const char *const *role = mp_vtkhdf_roles; field->role && *role; role++)
    if (strcmp(field->role, *role) == 0 && H5Aexists(group, *role) == 0)
      return mp_h5_write_text(group, *role, field->name);
  return true;
}

static bool reserve_fields(hid_t root, const mp_vtkhdf_header *header, int64_t *addresses) {
  MP_H5_SCRATCH const hid_t point_data = create_group(root, "PointData");
  MP_H5_SCRATCH const hid_t cell_data = create_group(root, "CellData");
  bool ok = point_data >= 0 && cell_data >= 0;
  for (int at = 0; ok && at < header->schema->field_count; at++) {
    const mp_field *field = &header->schema->fields[at];
    const bool on_points = field->center == MP_ON_POINTS;
    const array_shape shape = {field->name, field->type, on_points ? header->points : header->cells,
                               field->components};
    const hid_t group = on_points ? point_data : cell_data;
    ok = reserve_large(group, shape, field->role, &addresses[at]) && announce_role(group, field);
  }
  return ok;
}

static bool write_grid(hid_t file, const mp_vtkhdf_header *header, int64_t *addresses) {
  const mp_number_type index_type = mp_vtkhdf_index_type(header);
  const array_shape shapes[MP_ARRAY_FIELDS] = {
      [MP_ARRAY_POINTS] = {"Points", header->schema->point_type, header->points, 3},
      [MP_ARRAY_TYPES] = {"Types", MP_UINT8, header->cells, 1},
      [MP_ARRAY_OFFSETS] = {"Offsets", index_type, header->cells + 1, 1},
      [MP_ARRAY_CONNECTIVITY] = {"Connectivity", index_type, header->corners, 1},
  };
  MP_H5_SCRATCH const hid_t root = create_group(file, "VTKHDF");
  bool ok = root >= 0 && write_version(root) &&
            mp_h5_write_text(root, "Type", "UnstructuredGrid") &&
            write_count(root, "NumberOfPoints", header->points) &&
            write_count(root, "NumberOfCells", header->cells) &&
            write_count(root, "NumberOfConnectivityIds", header->corners) &&
            write_tables(root, header->schema);
  for (int at = 0; ok && at < MP_ARRAY_FIELDS; at++)
    ok = reserve_large(root, shapes[at], NULL, &addresses[at]);
  return ok && reserve_fields(root, header, addresses + MP_ARRAY_FIELDS);
}

mp_number_type mp_vtkhdf_index_type(const mp_vtkhdf_header *header) {
  return MP_MAX(header->points, header->corners) <= INT32_MAX ? MP_INT32 : MP_INT64;
}

bool mp_vtkhdf_create(const char *path, const char *label, const mp_vtkhdf_header *header,
                      int64_t *addresses) {
  MP_H5_SCRATCH const hid_t creation = timeless(H5P_FILE_CREATE);
  MP_H5_SCRATCH const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_file_locking(access, false, true); // No one else knows the temporary name.
  errno = 0;
  const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
  const bool is_written = file >= 0 && write_grid(file, header, addresses);
  if (file >= 0 && H5Fclose(file) >= 0 && is_written)
    return true;
  return mp_fail(MP_RUN_FAILED,
                 "%s: cannot write the output: %s; check the disk's space and limits", label,
                 errno ? strerror(errno) : mp_h5_reason());
}
