#include "io/formats/input.h"

#include "io/dataset/numbers.h"
#include "io/formats/formats.h"
#include "io/formats/model_keys.h"
#include "io/formats/plain_hdf5/plain.h"
#include "io/source/unsupported.h"
#include "kernels/base/host.h"

#include <stdlib.h>

static const char *const all_steps[] = {"all", NULL};

const mp_key mp_input_keys[] = {
    {MP_KEY(mp_input_options, path, MP_KEY_PATH), .describes_file = true, .is_required = true,
     .help = "the mesh to read, in any format"},
    {MP_KEY(mp_input_options, step, MP_KEY_INTEGER), .describes_file = true, .max = 1e9,
     .choices = all_steps,
     .help = "the time step, from 0, or \"all\" to run the job on each; by default the last"},
    {MP_KEY(mp_input_options, time, MP_KEY_REAL), .describes_file = true, .min = -INFINITY,
     .max = INFINITY, .help = "in place of step: the step nearest to this time"},
    {MP_KEY(mp_input_options, grid, MP_KEY_TEXT), .describes_file = true,
     .help = "one XDMF grid, VTKHDF block or MED mesh, by name; by default all, or MED's first"},
    {MP_KEY(mp_input_options, fields, MP_KEY_TEXTS),
     .help = "the names of the fields to carry; by default all"},
    {MP_KEY(mp_input_options, field_rules, MP_KEY_TABLE),
     .help = "{ name = \"rule\" }: blend, copy, marker, amount, density, id or normal"},
    {MP_KEY(mp_input_options, sets, MP_KEY_FLAG), .default_value = "true",
     .help = "reads the file's sets, tags, named grids and blocks as sets"},
    {MP_KEY(mp_input_options, periodic, MP_KEY_TABLES),
     .help =
         "[{ translate = [x, y, z] }, { rotate = DEGREES, axis = [x, y, z], center = [x, y, z] }]"},
    {MP_KEY(mp_input_options, points, MP_KEY_TEXT), .describes_file = true,
     .help = "other HDF5: the dataset of 2 or 3 coordinates a point"},
    {MP_KEY(mp_input_options, cells, MP_KEY_TEXT), .describes_file = true,
     .help = "other HDF5: the dataset of each cell's vertex ids"},
    {MP_KEY(mp_input_options, cell_type, MP_KEY_CHOICE), .describes_file = true,
     .choices = mp_plain_type_names, .help = "other HDF5: the type of those cells"},
    {MP_KEY(mp_input_options, index_base, MP_KEY_INTEGER), .describes_file = true, .max = 1e15,
     .help = "other HDF5: the id of the first point; by default 0"},
    {MP_KEY(mp_input_options, point_fields, MP_KEY_TABLE), .describes_file = true,
     .help = "other HDF5: { name = \"/dataset\" }"},
    {MP_KEY(mp_input_options, cell_fields, MP_KEY_TABLE), .describes_file = true,
     .help = "other HDF5: { name = \"/dataset\" }"},
    {0},
};

int mp_schema_resolve(const mp_schema *schema, const mp_setting *name) {
  int at = mp_schema_look_up(schema, name->text);
  if (at >= 0)
    return at;
  MP_HOST_SCRATCH const char **known = MP_HOST_NEW(const char *, schema->field_count + 1);
  for (at = 0; at < schema->field_count; at++)
    known[at] = schema->fields[at].name;
  mp_refuse_unknown(name, "field", name->text, known);
  return -1;
}

// Also keeps "name_", "name__" and so on: arrays of the same name that had to be renamed.
static void keep_named_field(mp_schema *schema, const mp_setting *name) {
  for (int at = mp_schema_resolve(schema, name); at >= 0;) {
    schema->fields[at].is_temporary = false;
    MP_HOST_SCRATCH char *renamed = mp_format("%s_", schema->fields[at].name);
    at = mp_schema_find(schema, schema->fields[at].association, renamed);
  }
}

void mp_schema_choose_fields(mp_schema *schema, const mp_setting *wanted) {
  for (int at = 0; at < schema->field_count; at++)
    schema->fields[at].is_temporary = wanted != NULL;
  for (int at = 0; wanted && at < wanted->child_count; at++)
    keep_named_field(schema, &wanted->children[at]);
}

static void finish_fields(mp_source *source) {
  const mp_refused_field *refused = source->refused_fields;
  for (int at = 0; at < source->refused_field_count; at++) // So that their names are known.
    if (mp_schema_find(&source->schema, refused[at].association, refused[at].name) < 0)
      mp_source_add_field(
          source,
          (mp_field){refused[at].name, NULL, refused[at].association, MP_FLOAT64, .components = 1},
          0, (mp_segment){0});
  mp_source_fill_fields(source);
  mp_schema_choose_fields(&source->schema, source->options->fields);
  for (int at = 0; at < source->refused_field_count; at++)
    if (!source->schema
             .fields[mp_schema_find(&source->schema, refused[at].association, refused[at].name)]
             .is_temporary)
      mp_fail(MP_BAD_INPUT, "%s", refused[at].message);
}

// Renames a global field TimeValue that is not the step's time, as the output needs that name.
static void make_room_for_time(mp_schema *schema) {
  const int at = schema->has_time ? mp_schema_find_global_field(schema, MP_TIME_FIELD) : -1;
  mp_global_field *field = at < 0 ? NULL : &schema->global_fields[at];
  double time = NAN;
  if (field && field->numbers && field->rows * field->components > 0)
    mp_numbers_convert(field->numbers, field->type, &time, MP_FLOAT64, 1);
  if (!field || time == schema->time || time == mp_nearest_float(schema->time))
    return;
  char *name = mp_text_copy(field->name);
  while (mp_schema_find_global_field(schema, name) >= 0) {
    MP_HOST_SCRATCH char *taken = name;
    name = mp_format("%s_", taken);
  }
  mp_warn("FieldData's %s is not this step's time, %.15g, so it becomes %s", field->name,
          schema->time, name);
  free(field->name);
  field->name = name;
}

static void check_grid(const mp_source *source) {
  const mp_input_options *options = source->options;
  MP_HOST_SCRATCH char *names = NULL;
  bool is_found = !options->grid;
  for (int at = 0; at < source->grid_count; at++) {
    mp_text_list_add(&names, source->grids[at]);
    is_found = is_found || strcmp(source->grids[at], options->grid) == 0;
  }
  if (!is_found)
    mp_fail(MP_BAD_INPUT, "%s has no grid or block \"%s\"; %s%s", options->path, options->grid,
            names ? "set input.grid to one of: " : "remove input.grid", names ? names : "");
}

static const mp_mesh_format *find_format(const mp_input_options *options, hid_t file) {
#define LIST(name) &mp_##name##_format,
  static const mp_mesh_format *const formats[] = {MP_FORMATS(LIST, LIST)};
  for (int at = 0; at < MP_COUNT_OF(formats); at++)
    if (formats[at]->probe && formats[at]->probe(options, file))
      return formats[at];
  return NULL;
}

static void describe(mp_source *source) {
  const char *path = source->options->path;
  if (!mp_input_files_add(&source->pool.files, path))
    return;
  const bool is_hdf5 = mp_h5_recognise(path);
  MP_H5_SCRATCH const hid_t file = is_hdf5 ? mp_h5_open(path) : H5I_INVALID_HID;
  const mp_mesh_format *format = mp_failed() ? NULL : find_format(source->options, file);
  if (format && (is_hdf5 || !format->is_hdf5)) {
    source->format = format->name;
    if (mp_format_is_built(format, path))
      format->describe(source, file);
  } else if (file >= 0) {
    if (!mp_refuse_foreign_hdf5(path, file))
      mp_plain_refuse_with_hints(path, file);
  } else if (!mp_refuse_foreign_file(path)) {
    // This fails, and says what is wrong with the file.
    MP_H5_SCRATCH const hid_t none = mp_h5_open(path);
  }
}

bool mp_source_open(mp_source *source, const mp_input_options *options, mp_io_comm comm,
                    bool wants_global_fields) {
  mp_source_begin(source, options, comm, wants_global_fields);
  source->pool.salt = (uint64_t)options->step;
  if (options->step != -1 && !isnan(options->time))
    mp_fail(MP_BAD_INPUT, "input.step and input.time both choose the step; remove one");
  if (!mp_failed())
    describe(source);
  if (!mp_failed())
    check_grid(source);
  if (!mp_failed())
    finish_fields(source);
  if (!mp_failed())
    mp_schema_apply_model_keys(&source->schema, options);
  if (!options->sets)
    mp_source_sets_free(&source->sets);
  make_room_for_time(&source->schema);
  return !mp_failed();
}
