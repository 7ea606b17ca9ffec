// Test meshes to and from VTKHDF, through plain serial HDF5.
#include "tests/support/meshes.h"

static void write_array(hid_t group, const char *name, hid_t stored, hid_t type, int64_t rows,
                        int components, const void *values) {
  const hid_t space = H5Screate_simple(components == 1 ? 1 : 2,
                                       (hsize_t[]){(hsize_t)rows, (hsize_t)components}, NULL);
  const hid_t dataset =
      H5Dcreate2(group, name, stored, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  REQUIRE(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0, "cannot write %s",
          name);
  H5Dclose(dataset);
  H5Sclose(space);
}

static void write_indices(hid_t group, const char *name, int64_t count, const int64_t *values) {
  write_array(group, name, H5T_NATIVE_INT64, H5T_NATIVE_INT64, count, 1, values);
}

static hid_t create_group(hid_t parent, const char *name) {
  return H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
}

static void write_cells(hid_t group, const test_mesh *mesh, int64_t cells) {
  write_indices(group, "NumberOfCells", 1, &cells);
  write_indices(group, "NumberOfConnectivityIds", 1, &mesh->offsets[cells]);
  write_indices(group, "Offsets", cells + 1, mesh->offsets);
  write_indices(group, "Connectivity", mesh->offsets[cells], mesh->corners);
}

static void write_type(hid_t root, const char *name) {
  const hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
  H5Tset_size(type, strlen(name) + 1);
  const hid_t attribute = H5Acreate2(root, "Type", type, space, H5P_DEFAULT, H5P_DEFAULT);
  H5Awrite(attribute, type, name);
  H5Aclose(attribute);
  H5Sclose(space);
  H5Tclose(type);
}

void mesh_write(const test_mesh *mesh, const char *path, mesh_form form) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fclose_degree(access, H5F_CLOSE_STRONG); // Closes the groups too.
  const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
  const hid_t root = create_group(file, "VTKHDF");
  write_type(root, form == AS_GRID ? "UnstructuredGrid" : "PolyData");
  write_indices(root, "NumberOfPoints", 1, &(int64_t){mesh->verts});
  write_array(root, "Points", mesh->is_float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE,
              H5T_NATIVE_DOUBLE, mesh->verts, 3, mesh->points);
  if (form == AS_GRID) {
    write_cells(root, mesh, mesh->cells);
    write_array(root, "Types", H5T_NATIVE_UINT8, H5T_NATIVE_UINT8, mesh->cells, 1, mesh->types);
  } else {
    write_cells(create_group(root, "Vertices"), mesh, 0);
    write_cells(create_group(root, "Lines"), mesh, 0);
    write_cells(create_group(root, "Polygons"), mesh, mesh->cells);
    write_cells(create_group(root, "Strips"), mesh, 0);
  }
  const hid_t groups[2] = {create_group(root, "PointData"), create_group(root, "CellData")};
  for (const test_field *field = mesh->fields; field < mesh->fields + mesh->field_count; field++)
    write_array(groups[field->on_cells], field->name, field->type, field->type,
                field->on_cells ? mesh->cells : mesh->verts, field->components, field->values);
  REQUIRE(H5Fclose(file) >= 0, "cannot write %s", path);
  H5Pclose(access);
}

typedef struct {
  void *values;
  int64_t rows;
  int components;
  hid_t stored;
} array;

// Reads as `type`, or as stored if that is negative.
static array read_array(hid_t group, const char *name, hid_t type) {
  const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT), space = H5Dget_space(dataset);
  REQUIRE(dataset >= 0 && H5Sget_simple_extent_ndims(space) <= 2, "cannot open %s", name);
  hsize_t extents[2] = {0, 1};
  H5Sget_simple_extent_dims(space, extents, NULL);
  array read = {
      .rows = (int64_t)extents[0], .components = (int)extents[1], .stored = H5Dget_type(dataset)};
  type = type < 0 ? read.stored : type;
  read.values = test_alloc(read.rows * read.components, H5Tget_size(type));
  REQUIRE(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, read.values) >= 0, "cannot read %s",
          name);
  H5Sclose(space);
  H5Dclose(dataset);
  return read;
}

static void read_fields(test_mesh *mesh, hid_t root, bool on_cells) {
  const hid_t group = H5Gopen2(root, on_cells ? "CellData" : "PointData", H5P_DEFAULT);
  H5G_info_t info;
  H5Gget_info(group, &info);
  for (hsize_t at = 0; at < info.nlinks; at++) {
    char *name = TEST_NEW(char, 256);
    H5Lget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, at, name, 256, H5P_DEFAULT);
    const array read = read_array(group, name, -1);
    REQUIRE(read.rows == (on_cells ? mesh->cells : mesh->verts), "field %s has %ld rows", name,
            read.rows);
    REQUIRE(mesh->field_count < MAX_FIELDS, "too many fields");
    mesh->fields[mesh->field_count++] =
        (test_field){name, on_cells, read.stored, read.components, read.values};
  }
  H5Gclose(group);
}

static void require_count(hid_t root, const char *name, int64_t count) {
  REQUIRE(*(int64_t *)read_array(root, name, H5T_NATIVE_INT64).values == count, "%s is wrong",
          name);
}

test_mesh mesh_read(const char *path) {
  const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT),
              root = H5Gopen2(file, "VTKHDF", H5P_DEFAULT);
  REQUIRE(root >= 0, "cannot open %s", path);
  const array points = read_array(root, "Points", H5T_NATIVE_DOUBLE);
  const array types = read_array(root, "Types", H5T_NATIVE_UINT8);
  const array offsets = read_array(root, "Offsets", H5T_NATIVE_INT64);
  const array corners = read_array(root, "Connectivity", H5T_NATIVE_INT64);
  test_mesh mesh = {
      (int32_t)points.rows, (int32_t)types.rows, points.values,  H5Tget_size(points.stored) == 4,
      types.values,         offsets.values,      corners.values, .field_count = 0};
  REQUIRE(offsets.rows == types.rows + 1 && mesh.offsets[0] == 0 &&
              mesh.offsets[mesh.cells] == corners.rows,
          "%s has bad offsets", path);
  require_count(root, "NumberOfPoints", points.rows);
  require_count(root, "NumberOfCells", types.rows);
  require_count(root, "NumberOfConnectivityIds", corners.rows);
  read_fields(&mesh, root, false);
  read_fields(&mesh, root, true);
  H5Gclose(root);
  H5Fclose(file);
  return mesh;
}
