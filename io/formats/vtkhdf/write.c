// Every choice here is one that ParaView 5.11 needs and the newest VTK accepts (docs/formats.md).
#include "io/formats/vtkhdf/vtkhdf.h"

#include "io/hdf5/create.h"
#include "io/source/field_data.h"
#include "io/source/sets.h"
#include "kernels/base/host.h"

const char *const mp_vtkhdf_topologies[] = {"Vertices", "Lines", "Polygons", "Strips"};

mp_array_spec mp_vtkhdf_field_array(const mp_field *field) {
  const char *group = field->association == MP_ON_POINTS ? "PointData" : "CellData";
  return (mp_array_spec){mp_format("/VTKHDF/%s/%s", group, field->name),
                         field->role,
                         field->type,
                         0,
                         field->components,
                         MP_SET_NOTE,
                         field->note};
}

static bool write_version(hid_t root, int64_t major) {
  const int64_t version[2] = {major, 0};
  MP_H5_SCRATCH const hid_t space = H5Screate_simple(1, (const hsize_t[]){2}, NULL);
  MP_H5_SCRATCH const hid_t attribute =
      H5Acreate2(root, "Version", H5T_NATIVE_INT64, space, H5P_DEFAULT, H5P_DEFAULT);
  return H5Awrite(attribute, H5T_NATIVE_INT64, version) >= 0;
}

// Readers before VTK 9.7 look for a role on the group, not on the dataset.
static bool create_field_group(hid_t root, const char *name, const mp_schema *schema,
                               mp_association association) {
  MP_H5_SCRATCH const hid_t group = mp_h5_create_group(root, name);
  bool ok = group >= 0;
  for (const mp_field *field = schema->fields; ok && field < schema->fields + schema->field_count;
       field++)
    for (const char *const *role = mp_vtkhdf_roles;
         field->association == association && field->role && *role; role++)
      if (strcmp(field->role, *role) == 0 && H5Aexists(group, *role) == 0)
        ok = mp_h5_write_text(group, *role, field->name);
  return ok;
}

static bool write_counts(hid_t group, int partitions, const int64_t *cells,
                         const int64_t *corners) {
  return mp_h5_write_small(group, "NumberOfCells", partitions, 1, H5T_NATIVE_INT64, cells) &&
         mp_h5_write_small(group, "NumberOfConnectivityIds", partitions, 1, H5T_NATIVE_INT64,
                           corners);
}

static bool write_topologies(hid_t root, const mp_vtkhdf_header *header) {
  bool ok = true;
  for (int at = 0; ok && at < MP_VTKHDF_TOPOLOGIES; at++) {
    MP_H5_SCRATCH const hid_t group = mp_h5_create_group(root, mp_vtkhdf_topologies[at]);
    ok = group >= 0 && write_counts(group, 1, &header->cells[at], &header->corners[at]);
  }
  return ok;
}

static bool write_steps(hid_t root, const mp_vtkhdf_steps *steps) {
  static const char *const groups[] = {"PointDataOffsets", "CellDataOffsets", "FieldDataOffsets",
                                       "FieldDataSizes"};
  MP_H5_SCRATCH const hid_t group = mp_h5_create_group(root, "Steps"),
                            space = H5Screate(H5S_SCALAR);
  MP_H5_SCRATCH const hid_t count =
      H5Acreate2(group, "NSteps", H5T_NATIVE_INT64, space, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = H5Awrite(count, H5T_NATIVE_INT64, &steps->count) >= 0 &&
            mp_h5_write_small(group, "Values", steps->count, 1, H5T_NATIVE_DOUBLE, steps->times);
  for (int at = 0; ok && at < MP_COUNT_OF(groups); at++) {
    MP_H5_SCRATCH const hid_t inner = mp_h5_create_group(group, groups[at]);
    ok = inner >= 0;
  }
  for (const mp_vtkhdf_step_table *table = steps->tables;
       ok && table < steps->tables + steps->table_count; table++)
    ok = mp_h5_write_small(group, table->name, steps->count, table->columns, H5T_NATIVE_INT64,
                           table->values);
  return ok;
}

bool mp_vtkhdf_write_header(hid_t file, const void *vtkhdf_header) {
  const mp_vtkhdf_header *header = vtkhdf_header;
  MP_H5_SCRATCH const hid_t root = mp_h5_create_group(file, "VTKHDF");
  return root >= 0 && write_version(root, header->is_polydata || header->steps ? 2 : 1) &&
         (!header->steps || write_steps(root, header->steps)) &&
         mp_h5_write_text(root, "Type", header->is_polydata ? "PolyData" : "UnstructuredGrid") &&
         mp_h5_write_small(root, "NumberOfPoints", header->partitions, 1, H5T_NATIVE_INT64,
                           header->points) &&
         (header->is_polydata
              ? write_topologies(root, header)
              : write_counts(root, header->partitions, header->cells, header->corners)) &&
         mp_field_data_write(root, header->schema) &&
         create_field_group(root, "PointData", header->schema, MP_ON_POINTS) &&
         create_field_group(root, "CellData", header->schema, MP_ON_CELLS) &&
         (!header->has_row_ids || mp_h5_write_text(file, MP_ROW_IDS_MARK, "1"));
}
