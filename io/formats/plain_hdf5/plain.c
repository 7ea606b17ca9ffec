#include "io/formats/plain_hdf5/plain.h"

#include "io/hdf5/dataset.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const mp_plain_type_names[] = {"triangle", "quad",    "tet", "hex",
                                           "wedge",    "pyramid", NULL};
static const mp_cell_type plain_types[] = {MP_TRIANGLE, MP_QUAD,  MP_TET,
                                           MP_HEX,      MP_WEDGE, MP_PYRAMID};

static bool is_asked_for(const mp_input_options *options, hid_t file) {
  (void)file;
  return options->points || options->cells || options->cell_type >= 0 || options->index_base >= 0 ||
         options->point_fields || options->cell_fields;
}

typedef struct {
  char *points, *cells;
  int groups_left, datasets_left; // Bound the search, since links can make loops.
} hints;

static void consider(hints *found, hid_t group, const char *name, const char *path) {
  MP_H5_SCRATCH const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
  MP_H5_SCRATCH const hid_t space = H5Dget_space(dataset);
  MP_H5_SCRATCH const hid_t type = H5Dget_type(dataset);
  hsize_t extents[H5S_MAX_RANK];
  if (H5Sget_simple_extent_dims(space, extents, NULL) != 2)
    return;
  const bool suits_points = H5Tget_class(type) == H5T_FLOAT && (extents[1] == 2 || extents[1] == 3);
  const bool suits_cells = H5Tget_class(type) == H5T_INTEGER && extents[1] >= 3 && extents[1] <= 8;
  MP_HOST_SCRATCH char *hint =
      mp_format("%s (%" PRIu64 " x %" PRIu64 ")", path, (uint64_t)extents[0], (uint64_t)extents[1]);
  if ((suits_points || suits_cells) && found->datasets_left-- > 0)
    mp_text_list_add(suits_points ? &found->points : &found->cells, hint);
}

static void search(hints *found, hid_t group, const char *path) {
  mp_h5_names members = mp_h5_list(group);
  for (int at = 0; at < members.count; at++) {
    MP_HOST_SCRATCH char *member_path = mp_format("%s/%s", path, members.names[at]);
    MP_H5_SCRATCH const hid_t member = H5Gopen2(group, members.names[at], H5P_DEFAULT);
    if (member < 0)
      consider(found, group, members.names[at], member_path);
    else if (found->groups_left-- > 0)
      search(found, member, member_path);
  }
  mp_h5_names_free(&members);
}

void mp_plain_refuse_with_hints(const char *path, hid_t file) {
  hints found = {.groups_left = 200, .datasets_left = 16};
  search(&found, file, "");
  mp_fail(MP_BAD_INPUT,
          "%s: to read an HDF5 file that is not VTKHDF, set input.points, input.cells and "
          "input.cell_type. "
          "Likely points: %s. Likely cells: %s",
          path, found.points ? found.points : "none", found.cells ? found.cells : "none");
  free(found.points);
  free(found.cells);
}

static void describe_field(mp_source *source, hid_t file, const mp_setting *entry,
                           mp_association association) {
  const int64_t rows = association == MP_ON_POINTS ? source->points.rows : source->types.rows;
  const mp_dataset *dataset = mp_h5_dataset_open(&source->pool, file, entry->text);
  if (!dataset)
    return;
  if (dataset->rows != rows || !dataset->is_numeric) {
    mp_setting_refuse(entry, "%s has %" PRId64 " rows, and must have %" PRId64 " rows of numbers",
                      dataset->label, dataset->rows, rows);
    return;
  }
  const mp_field field = {.name = entry->key,
                          .association = association,
                          .type = dataset->type,
                          .components = (int)MP_MIN(dataset->components, INT32_MAX)};
  mp_source_add_field(source, field, 0,
                      (mp_segment){.read = mp_read_values, .rows = rows, .dataset = dataset});
}

static void describe_fields(mp_source *source, hid_t file, const mp_setting *table,
                            mp_association association) {
  for (int at = 0; table && at < table->child_count && !mp_failed(); at++) {
    const mp_setting *entry = &table->children[at];
    if (!entry->text || entry->key[0] == '\0' || strcmp(entry->key, ".") == 0 ||
        strchr(entry->key, '/')) {
      mp_setting_refuse(entry, "write name = \"/dataset\", with no slash in the name");
      return;
    }
    mp_source_begin_field(source, entry->key);
    describe_field(source, file, entry, association);
    mp_source_end_field(source, association, entry->key);
  }
}

static void describe(mp_source *source, hid_t file) {
  const mp_input_options *options = source->options;
  if (!options->points || !options->cells || options->cell_type < 0) {
    mp_plain_refuse_with_hints(options->path, file);
    return;
  }
  mp_source_choose_step(source);
  const mp_dataset *points = mp_h5_dataset_open(&source->pool, file, options->points);
  const mp_dataset *cells = mp_h5_dataset_open(&source->pool, file, options->cells);
  if (!points || !cells)
    return;
  const mp_cell_type type = plain_types[options->cell_type];
  const int width = mp_shape_of(type).corners;
  if (points->components != 2 && points->components != 3)
    mp_fail(MP_BAD_INPUT, "%s has %" PRId64 " columns, and input.points needs 2 or 3",
            points->label, points->components);
  if (cells->components != width && cells->components != 1)
    mp_fail(MP_BAD_INPUT, "%s has %" PRId64 " columns, and a %s needs %d; check input.cell_type",
            cells->label, cells->components, mp_type_name((int)type), width);
  mp_source_add_points(
      source, (mp_segment){.rows = points->rows, .dataset = points, .limit = points->components}, 0,
      -1);
  mp_source_add_uniform_cells(source, (int)type, width,
                              (mp_segment){.dataset = cells,
                                           .base = MP_MAX(options->index_base, 0),
                                           .limit = points->rows});
  describe_fields(source, file, options->point_fields, MP_ON_POINTS);
  describe_fields(source, file, options->cell_fields, MP_ON_CELLS);
}

const mp_mesh_format mp_plain_hdf5_format = {
    .name = "HDF5", .is_hdf5 = true, .probe = is_asked_for, .describe = describe};
