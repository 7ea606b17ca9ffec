#include "io/source/source.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *const mp_number_fields[2] = {"GlobalNodeId", "GlobalElementId"};

bool mp_io_any(const mp_io_comm *comm, bool flag) {
  int ranks_with_flag = 0;
  free(comm->gather_all(&flag, flag, sizeof flag, &ranks_with_flag));
  return ranks_with_flag > 0;
}

void mp_source_begin(mp_source *source, const mp_input_options *options, mp_io_comm comm,
                     bool wants_global_fields) {
  const mp_column numbers = {.type = MP_INT32, .components = 1};
  *source = (mp_source){
      .options = options,
      .comm = comm,
      .wants_global_fields = wants_global_fields,
      .schema.point_type = MP_FLOAT32, // Until a wider block comes.
      .points = {.type = MP_FLOAT64, .components = 3},
      .types = {.type = MP_UINT8, .components = 1},
      .lengths = numbers,
      .corners = {.type = MP_INT64, .components = 1},
      .point_blocks = numbers,
      .point_partitions = numbers,
      .cell_grids = numbers,
      .numbers = {{.type = MP_INT64, .components = 1}, {.type = MP_INT64, .components = 1}},
      .joined_points = {.type = MP_INT64, .components = 2},
      .timeline.time = NAN,
  };
}

void *mp_source_keep(mp_source *source, void *allocation) {
  return *MP_APPEND(source->allocations, source->allocation_count) = allocation;
}

bool mp_source_choose_step(mp_source *source) {
  const mp_input_options *options = source->options;
  mp_timeline_choose(&source->timeline, options->path, options->step, options->time);
  source->schema.time = source->timeline.time;
  source->schema.has_time = !isnan(source->timeline.time);
  return !mp_failed();
}

bool mp_source_offer_grid(mp_source *source, const char *name) {
  bool is_new = true;
  for (int at = 0; at < source->grid_count; at++)
    is_new &= strcmp(source->grids[at], name) != 0;
  if (is_new)
    *MP_APPEND(source->grids, source->grid_count) = mp_source_keep(source, mp_text_copy(name));
  return !source->options->grid || strcmp(source->options->grid, name) == 0;
}

static mp_segment constant(int64_t rows, int64_t value, const mp_dataset *dataset) {
  return (mp_segment){.read = mp_read_constant, .rows = rows, .dataset = dataset, .shift = value};
}

void mp_source_add_points(mp_source *source, mp_segment coordinates, int block, int partition) {
  if (!coordinates.dataset->is_numeric)
    mp_fail(MP_BAD_INPUT, "%s must hold coordinates, as numbers of at most 64 bits",
            coordinates.dataset->label);
  if (coordinates.dataset->type != MP_FLOAT32)
    source->schema.point_type = MP_FLOAT64;
  source->schema.has_two_coordinates |= coordinates.limit < 3;
  coordinates.read = mp_read_coordinates;
  mp_column_append(&source->points, coordinates);
  mp_column_append(&source->point_blocks, constant(coordinates.rows, block, NULL));
  mp_column_append(&source->point_partitions, constant(coordinates.rows, partition, NULL));
  source->has_partitions |= partition >= 0;
}

void mp_source_add_uniform_cells(mp_source *source, int type, int64_t width, mp_segment ids) {
  ids.read = mp_read_vertex_ids;
  ids.rows = mp_dataset_size(ids.dataset);
  if (!ids.dataset->is_numeric || width < 1 || width > INT32_MAX || ids.rows % width != 0) {
    mp_fail(MP_BAD_INPUT, "%s must hold %" PRId64 " vertex ids for each cell", ids.dataset->label,
            width);
    return;
  }
  mp_column_append(&source->types, constant(ids.rows / width, type, ids.dataset));
  mp_column_append(&source->lengths, constant(ids.rows / width, width, ids.dataset));
  mp_column_append(&source->corners, ids);
}

// An entry of input.fields may have "cell:" before the name, and underscores after it.
static bool may_name(const char *entry, const char *name) {
  const size_t length = strlen(name);
  return (strncmp(entry, name, length) == 0 && !entry[length + strspn(entry + length, "_")]) ||
         (strncmp(entry, "cell:", 5) == 0 && may_name(entry + 5, name));
}

bool mp_source_is_field_named(const mp_source *source, const char *name) {
  const mp_setting *wanted = source->options->fields;
  for (int at = 0; wanted && at < wanted->child_count; at++)
    if (may_name(wanted->children[at].text, name))
      return true;
  return false;
}

bool mp_source_begin_field(mp_source *source, const char *name) {
  const bool is_wanted = !source->options->fields || mp_source_is_field_named(source, name) ||
                         (source->has_partitions && strcmp(name, MP_GHOST_FIELD) == 0);
  source->pool.files.purpose = is_wanted ? MP_FOR_FIELD : MP_FOR_PROTECTION;
  return is_wanted;
}

void mp_source_end_field(mp_source *source, mp_association association, const char *name) {
  source->pool.files.purpose = MP_FOR_MESH;
  // Without its ghost flags a mesh would have some cells twice.
  char *message =
      source->options->fields && !(source->has_partitions && strcmp(name, MP_GHOST_FIELD) == 0)
          ? mp_take_refusal()
          : NULL;
  if (message)
    *MP_APPEND(source->refused_fields, source->refused_field_count) = (mp_refused_field){
        association, mp_source_keep(source, mp_text_copy(name)), mp_source_keep(source, message)};
}

// Only one rank reads global fields, so their files are not compared between ranks.
bool mp_source_begin_global_field(mp_source *source) {
  source->pool.files.purpose = MP_FOR_PROTECTION;
  return source->wants_global_fields;
}

// A job has no way to leave out a global field, so a flawed one must not stop it.
void mp_source_end_global_field(mp_source *source) {
  source->pool.files.purpose = MP_FOR_MESH;
  MP_HOST_SCRATCH char *message = mp_take_refusal();
  if (message)
    mp_warn("an array for the whole mesh is left out: %s", message);
}

static void fill_up_to(mp_column *column, const mp_field *field, int64_t rows) {
  // Ghost flags are filled with 0, since all bits set would mean "ghost".
  const bool is_flags = strcmp(field->name, MP_GHOST_FIELD) == 0;
  mp_column_append(column, (mp_segment){.read = is_flags ? mp_read_constant : mp_read_fill,
                                        .rows = rows - column->rows});
}

// Widens `type` to hold `other` too. Returns false if the two cannot share a field.
static bool widen(mp_number_type *type, mp_number_type other) {
  if (*type == other)
    return true;
  const bool are_real = mp_number_is_real(*type) && mp_number_is_real(other);
  const bool fit_int64 = *type <= MP_INT64 && other <= MP_INT64;
  *type = are_real ? MP_FLOAT64 : MP_INT64;
  return are_real || fit_int64;
}

// Finds or adds the field that can take these values from `first_row` on. If the field of that name
// has another kind or width, or has those rows already, "_" is appended to the name.
static int find_or_add_field(mp_source *source, mp_field field, const char *label,
                             int64_t first_row, bool is_at_corners) {
  int at = mp_schema_find(&source->schema, field.association, field.name);
  if (at < 0) {
    at = mp_schema_put(&source->schema, field);
    MP_APPEND(source->field_columns, source->column_count)->components = field.components;
    if (is_at_corners)
      *MP_APPEND(source->corner_fields, source->corner_field_count) =
          (mp_corner_field){at, {.components = field.components}};
  }
  mp_field *known = &source->schema.fields[at];
  const mp_column *at_corners = mp_source_corner_column(source, at);
  const mp_column *column = at_corners ? at_corners : &source->field_columns[at];
  mp_number_type type = known->type;
  if (known->components == field.components && widen(&type, field.type) &&
      (at_corners != NULL) == is_at_corners && column->rows <= first_row) {
    known->type = source->field_columns[at].type = type;
    known->is_symmetric_tensor |= field.is_symmetric_tensor;
    return at;
  }
  MP_HOST_SCRATCH char *other_name = mp_format("%s_", field.name);
  if (mp_schema_find(&source->schema, field.association, other_name) < 0 &&
      source->pool.files.purpose != MP_FOR_PROTECTION)
    mp_warn("%s becomes the field \"%s\": an earlier array named \"%s\" has the same rows, or "
            "another kind or width",
            label, other_name, field.name);
  field.name = other_name;
  return find_or_add_field(source, field, label, first_row, is_at_corners);
}

bool mp_source_add_field(mp_source *source, mp_field field, int64_t first_row, mp_segment values) {
  const char *label = values.dataset ? values.dataset->label : field.name;
  if (values.dataset && (!values.dataset->is_numeric || field.components < 1 ||
                         field.components > MP_MAX_COMPONENTS)) {
    if (source->pool.files.purpose != MP_FOR_PROTECTION)
      mp_warn("%s is left out: a field must have 1 to %d numbers a row, of at most 64 bits", label,
              MP_MAX_COMPONENTS);
    return false;
  }
  if (strcmp(field.name, MP_GHOST_FIELD) == 0)
    field.type = MP_UINT8; // VTK honours no other.
  const int at = find_or_add_field(source, field, label, first_row, false);
  fill_up_to(&source->field_columns[at], &field, first_row);
  mp_column_append(&source->field_columns[at], values);
  return true;
}

mp_column *mp_source_corner_column(const mp_source *source, int field) {
  for (int at = 0; at < source->corner_field_count; at++)
    if (source->corner_fields[at].field == field)
      return &source->corner_fields[at].values;
  return NULL;
}

void mp_source_add_corner_field(mp_source *source, mp_field field, int64_t first_corner,
                                mp_segment values) {
  field.type = values.dataset->type == MP_FLOAT32 ? MP_FLOAT32 : MP_FLOAT64;
  const int at = find_or_add_field(source, field, values.dataset->label, first_corner, true);
  mp_column *column = mp_source_corner_column(source, at);
  column->type = source->schema.fields[at].type;
  fill_up_to(column, &field, first_corner);
  mp_column_append(column, values);
}

void mp_source_add_listed_field(mp_source *source, mp_field field, mp_segment rows,
                                mp_segment values) {
  const int known = mp_schema_find(&source->schema, field.association, field.name);
  mp_listed_field *listed = NULL;
  for (int at = 0; at < source->listed_field_count; at++)
    if (source->listed_fields[at].field == known &&
        source->listed_fields[at].values.components == field.components)
      listed = &source->listed_fields[at];
  if (!listed) {
    mp_segment fill = {mp_read_fill,
                       field.association == MP_ON_POINTS ? source->points.rows : source->types.rows,
                       .dataset = values.dataset};
    if (fill.rows == 0 || !mp_source_add_field(source, field, 0, fill))
      return;
    listed = MP_APPEND(source->listed_fields, source->listed_field_count);
    *listed = (mp_listed_field){source->schema.field_count - 1,
                                {.type = MP_INT64, .components = 1},
                                {.type = field.type, .components = field.components}};
  }
  mp_column_append(&listed->rows, rows);
  mp_column_append(&listed->values, values);
}

void mp_source_add_numbers(mp_source *source, mp_association association, int64_t first_row,
                           mp_segment numbers) {
  const mp_field field = {(char *)mp_number_fields[association], "GlobalIds", association, MP_INT64,
                          .components = 1};
  if (numbers.rows == 0)
    return;
  fill_up_to(&source->numbers[association], &field, first_row);
  mp_column_append(&source->numbers[association], numbers);
  mp_source_add_field(source, field, first_row, numbers);
}

void mp_source_fill_fields(mp_source *source) {
  for (int at = 0; at < source->schema.field_count; at++) {
    const mp_field *field = &source->schema.fields[at];
    mp_column *at_corners = mp_source_corner_column(source, at);
    if (at_corners)
      fill_up_to(at_corners, field, source->corners.rows);
    fill_up_to(&source->field_columns[at], field,
               field->association == MP_ON_POINTS ? source->points.rows : source->types.rows);
  }
}

void mp_source_add_global_field(mp_source *source, mp_global_field global_field,
                                const char *label) {
  if (mp_schema_find_global_field(&source->schema, global_field.name) >= 0) {
    mp_warn("%s is left out: an earlier array for the whole mesh has the name \"%s\"", label,
            global_field.name);
    mp_global_field_free(&global_field);
    return;
  }
  *MP_APPEND(source->schema.global_fields, source->schema.global_field_count) = global_field;
}

void mp_source_close(mp_source *source) {
  mp_column *const columns[] = {&source->points,       &source->types,
                                &source->lengths,      &source->corners,
                                &source->point_blocks, &source->point_partitions,
                                &source->cell_grids,   &source->numbers[0],
                                &source->numbers[1],   &source->joined_points};
  for (int at = 0; at < MP_COUNT_OF(columns); at++)
    mp_column_free(columns[at]);
  for (int at = 0; at < source->column_count; at++)
    mp_column_free(&source->field_columns[at]);
  for (int at = 0; at < source->corner_field_count; at++)
    mp_column_free(&source->corner_fields[at].values);
  for (int at = 0; at < source->listed_field_count; at++) {
    mp_column_free(&source->listed_fields[at].rows);
    mp_column_free(&source->listed_fields[at].values);
  }
  free(source->listed_fields);
  mp_source_sets_free(&source->sets);
  mp_dataset_pool_free(&source->pool);
  mp_timeline_free(&source->timeline);
  for (int at = 0; at < source->allocation_count; at++)
    free(source->allocations[at]);
  free(source->field_columns);
  free(source->corner_fields);
  free(source->refused_fields);
  free(source->allocations);
  free(source->grids);
  mp_schema_free(&source->schema);
}

bool mp_source_is_column_whole(const mp_source *source, int field) {
  for (int at = 0; at < source->listed_field_count; at++)
    if (source->listed_fields[at].field == field)
      return false;
  return !mp_source_corner_column(source, field);
}
