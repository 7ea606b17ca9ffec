#include "io/vtkhdf.h"

#include "kernels/cell_types.h"
#include "kernels/host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_TABLE_BYTES = 1 << 30 };

const char *const mp_vtkhdf_roles[] = {"Scalars", "Vectors",   "Normals",     "TCoords",
                                       "Tensors", "GlobalIds", "PedigreeIds", NULL};

static hid_t open_group(hid_t parent, const char *name) {
  const hid_t group = mp_failed() ? H5I_INVALID_HID : H5Gopen2(parent, name, H5P_DEFAULT);
  if (group < 0) {
    MP_HOST_SCRATCH char *label = mp_h5_label(parent, name);
    mp_fail(MP_BAD_INPUT, "%s is missing, or is not a group; save the mesh as VTKHDF", label);
  }
  return group;
}

static bool check_rows(const mp_dataset *dataset, int64_t rows, const char *why) {
  if (dataset->rows == rows)
    return true;
  return mp_fail(MP_BAD_INPUT, "%s has %" PRId64 " rows, but needs %" PRId64 " to agree with %s",
                 dataset->label, dataset->rows, rows, why);
}

static const mp_dataset *open_integers(mp_source *source, hid_t group, const char *name) {
  const mp_dataset *dataset = mp_source_open_dataset(source, group, name);
  if (dataset &&
      (!dataset->is_numeric || mp_number_is_real(dataset->type) || dataset->components != 1))
    mp_fail(MP_BAD_INPUT, "%s must be one column of integers", dataset->label);
  return mp_failed() ? NULL : dataset;
}

static int64_t read_count(mp_source *source, hid_t group, const char *name) {
  const mp_dataset *dataset = open_integers(source, group, name);
  int64_t count = 0;
  if (!dataset)
    return 0;
  if (dataset->rows != 1)
    mp_fail(MP_BAD_INPUT, "%s lists %" PRId64 " partitions; save the mesh as one", dataset->label,
            dataset->rows);
  else if (mp_dataset_read(dataset, 0, 1, MP_INT64, &count) && (count < 0 || count == INT64_MAX))
    mp_fail(MP_BAD_INPUT, "%s, row 0: %" PRId64 " is not a count", dataset->label, count);
  return mp_failed() ? 0 : count;
}

static void describe_points(mp_source *source, hid_t root) {
  const int64_t count = read_count(source, root, "NumberOfPoints");
  const mp_dataset *points = mp_source_open_dataset(source, root, "Points");
  if (!points || !check_rows(points, count, "NumberOfPoints"))
    return;
  if (count > 0 &&
      (!points->is_numeric || !mp_number_is_real(points->type) || points->components != 3))
    mp_fail(MP_BAD_INPUT, "%s must have three columns of float32 or float64", points->label);
  source->schema.point_type = points->type == MP_FLOAT32 ? MP_FLOAT32 : MP_FLOAT64;
  mp_column_append(&source->points,
                   (mp_segment){.read = mp_read_coordinates, .rows = count, .dataset = points});
}

// `group` is an UnstructuredGrid, which has Types, or a PolyData's Polygons.
static void describe_cells(mp_source *source, hid_t group, bool has_types) {
  const int64_t cells = read_count(source, group, "NumberOfCells");
  const int64_t corners = read_count(source, group, "NumberOfConnectivityIds");
  const mp_dataset *offsets = open_integers(source, group, "Offsets");
  const mp_dataset *ids = open_integers(source, group, "Connectivity");
  const mp_dataset *types = has_types ? open_integers(source, group, "Types") : offsets;
  if (!offsets || !ids || !types || !check_rows(ids, corners, "NumberOfConnectivityIds") ||
      (has_types && !check_rows(types, cells, "NumberOfCells")))
    return;
  if (cells == 0) {
    check_rows(ids, 0, "NumberOfCells");
    return;
  }
  check_rows(offsets, cells + 1, "NumberOfCells");
  mp_column_append(&source->types,
                   (mp_segment){.read = has_types ? mp_read_cell_types : mp_read_one_cell_type,
                                .rows = cells,
                                .dataset = types,
                                .shift = MP_POLYGON_OF_ANY_KIND});
  mp_column_append(
      &source->lengths,
      (mp_segment){.read = mp_read_lengths, .rows = cells, .dataset = offsets, .limit = corners});
  mp_column_append(&source->corners, (mp_segment){.read = mp_read_vertex_ids,
                                                  .rows = corners,
                                                  .dataset = ids,
                                                  .limit = source->points.rows});
}

static void describe_polygons(mp_source *source, hid_t root, const char *path) {
  static const char *const other_groups[] = {"Vertices", "Lines", "Strips"};
  for (int at = 0; at < MP_COUNT_OF(other_groups); at++) {
    if (!mp_h5_has(root, other_groups[at]))
      continue;
    MP_H5_SCRATCH const hid_t group = open_group(root, other_groups[at]);
    if (read_count(source, group, "NumberOfCells") > 0)
      mp_fail(MP_BAD_INPUT,
              "%s: /VTKHDF/%s holds cells, and only Polygons are read; triangulate the mesh", path,
              other_groups[at]);
  }
  MP_H5_SCRATCH const hid_t polygons = open_group(root, "Polygons");
  describe_cells(source, polygons, false);
}

// A role is named on the dataset, or by an attribute of its group that names the dataset.
static char *read_role(hid_t group, const char *name, const mp_dataset *dataset) {
  char *role = mp_h5_read_text(dataset->handle, "Attribute");
  for (const char *const *known = mp_vtkhdf_roles; *known; known++) {
    MP_HOST_SCRATCH char *holder = mp_h5_read_text(group, *known);
    if (role ? strcasecmp(role, *known) == 0 : holder && strcmp(holder, name) == 0) {
      free(role);
      return mp_text_copy(*known);
    }
  }
  return role;
}

static void warn_of_attributes(const mp_dataset *dataset) {
  MP_HOST_SCRATCH char *list = NULL;
  mp_h5_names attributes = mp_h5_list_attributes(dataset->handle);
  for (int at = 0; at < attributes.count; at++)
    if (strcmp(attributes.names[at], "Attribute") != 0)
      mp_text_list_add(&list, attributes.names[at]);
  mp_h5_names_free(&attributes);
  if (list)
    mp_warn("%s is carried without its HDF5 attributes: %s", dataset->label, list);
}

// NULL for a subgroup, which is what a name with a slash in it leaves.
static const mp_dataset *open_member(mp_source *source, hid_t group, const char *name) {
  if (!mp_h5_is_group(group, name))
    return mp_source_open_dataset(source, group, name);
  MP_HOST_SCRATCH char *label = mp_h5_label(group, name);
  mp_warn("%s is left out: it is a group; an array's name may not have a slash", label);
  return NULL;
}

static void describe_field(mp_source *source, hid_t group, const char *name, mp_center center) {
  const mp_dataset *dataset = open_member(source, group, name);
  const int64_t rows = center == MP_ON_POINTS ? source->points.rows : source->types.rows;
  if (!dataset ||
      !check_rows(dataset, rows, center == MP_ON_POINTS ? "NumberOfPoints" : "NumberOfCells"))
    return;
  if (!dataset->is_numeric || dataset->components < 1 || dataset->components > MP_MOST_COMPONENTS) {
    mp_warn("%s is left out: a field must have 1 to %d numbers a row, of at most 64 bits",
            dataset->label, MP_MOST_COMPONENTS);
    return;
  }
  warn_of_attributes(dataset);
  // VTK honours ghost flags only as uint8.
  const mp_number_type type = strcmp(name, "vtkGhostType") == 0 ? MP_UINT8 : dataset->type;
  const mp_field field = {mp_text_copy(name), read_role(group, name, dataset), center, type,
                          (int)dataset->components};
  mp_column_append(mp_source_add_field(source, field),
                   (mp_segment){.read = mp_read_values, .rows = rows, .dataset = dataset});
}

static void describe_fields(mp_source *source, hid_t root, const char *group_name,
                            mp_center center) {
  if (mp_failed() || !mp_h5_has(root, group_name))
    return;
  MP_H5_SCRATCH const hid_t group = open_group(root, group_name);
  mp_h5_names members = mp_h5_list(group);
  for (int at = 0; at < members.count; at++)
    describe_field(source, group, members.names[at], center);
  mp_h5_names_free(&members);
}

static void read_table(mp_source *source, hid_t group, const char *name) {
  const mp_dataset *dataset = open_member(source, group, name);
  if (!dataset)
    return;
  MP_H5_SCRATCH const hid_t stored = H5Dget_type(dataset->handle);
  const double values = (double)dataset->rows * (double)dataset->components;
  if (values * (double)H5Tget_size(stored) > MOST_TABLE_BYTES || dataset->components > INT32_MAX) {
    mp_warn("%s is left out: FieldData arrays above 1 GiB are not carried", dataset->label);
    return;
  }
  mp_table table = {
      .type = dataset->type, .rows = dataset->rows, .components = (int)dataset->components};
  if (dataset->is_numeric) {
    table.numbers = mp_host_alloc((size_t)values, mp_number_bytes(table.type));
    mp_dataset_read(dataset, 0, table.rows, table.type, table.numbers);
  } else {
    table.rows = (int64_t)values;
    table.components = 1;
    table.texts = mp_h5_read_texts(dataset->handle, table.rows);
    if (!table.texts) {
      mp_warn("%s is left out: it holds neither numbers nor text", dataset->label);
      return;
    }
  }
  table.name = mp_text_copy(name);
  *MP_APPEND(source->schema.tables, source->schema.table_count) = table;
}

static void read_tables(mp_source *source, hid_t root) {
  if (mp_failed() || !mp_h5_has(root, "FieldData"))
    return;
  MP_H5_SCRATCH const hid_t group = open_group(root, "FieldData");
  mp_h5_names members = mp_h5_list(group);
  for (int at = 0; at < members.count; at++)
    read_table(source, group, members.names[at]);
  mp_h5_names_free(&members);
}

bool mp_vtkhdf_describe(mp_source *source, hid_t file, const char *path, bool wants_tables) {
  MP_H5_SCRATCH const hid_t root = open_group(file, "VTKHDF");
  if (root < 0)
    return false;
  MP_HOST_SCRATCH char *type = mp_h5_read_text(root, "Type");
  const bool is_grid = !type || strcmp(type, "UnstructuredGrid") == 0;
  if (!is_grid && strcmp(type, "PolyData") != 0)
    return mp_fail(MP_BAD_INPUT,
                   "%s: /VTKHDF has Type %s; save it as an UnstructuredGrid or PolyData", path,
                   type);
  if (mp_h5_has(root, "Steps"))
    return mp_fail(MP_BAD_INPUT, "%s: /VTKHDF/Steps holds time steps; save one step alone", path);

  describe_points(source, root);
  if (is_grid)
    describe_cells(source, root, true);
  else
    describe_polygons(source, root, path);
  describe_fields(source, root, "PointData", MP_ON_POINTS);
  describe_fields(source, root, "CellData", MP_ON_CELLS);
  if (wants_tables)
    read_tables(source, root);
  return !mp_failed();
}
