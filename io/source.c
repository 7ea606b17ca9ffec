#include "io/source.h"

#include "kernels/host.h"

#include <inttypes.h>
#include <stdlib.h>

void mp_source_begin(mp_source *source, const mp_input_options *options, mp_team team,
                     bool wants_tables) {
  const mp_column numbers = {.type = MP_INT32, .components = 1};
  *source = (mp_source){
      .options = options,
      .team = team,
      .wants_tables = wants_tables,
      .schema.point_type = MP_FLOAT32, // Until a wider block comes.
      .points = {.type = MP_FLOAT64, .components = 3},
      .types = {.type = MP_UINT8, .components = 1},
      .lengths = numbers,
      .corners = {.type = MP_INT64, .components = 1},
      .point_blocks = numbers,
      .point_partitions = numbers,
      .cell_grids = numbers,
  };
}

mp_dataset *mp_source_open_dataset(mp_source *source, hid_t group, const char *name) {
  mp_dataset *dataset = mp_dataset_open(group, name);
  if (dataset)
    *MP_APPEND(source->datasets, source->dataset_count) = dataset;
  return mp_failed() ? NULL : dataset;
}

void *mp_source_keep(mp_source *source, void *allocation) {
  return *MP_APPEND(source->allocations, source->allocation_count) = allocation;
}

bool mp_source_choose_step(mp_source *source, int64_t steps) {
  source->steps = MP_MAX(source->steps, steps);
  source->step = source->options->step < 0 ? MP_MAX(steps - 1, 0) : source->options->step;
  return source->step < steps || mp_fail(MP_BAD_INPUT,
                                         "%s: there is no step %" PRId64 "; the file has %" PRId64
                                         ", and input.step counts from 0",
                                         source->options->path, source->step, steps);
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
  const mp_dataset *axes[] = {coordinates.dataset, coordinates.more[0], coordinates.more[1]};
  for (int at = 0; at < MP_COUNT_OF(axes) && axes[at]; at++) {
    if (!axes[at]->is_numeric)
      mp_fail(MP_BAD_INPUT, "%s must hold coordinates, as float32 or float64", axes[at]->label);
    if (axes[at]->type != MP_FLOAT32)
      source->schema.point_type = MP_FLOAT64;
  }
  source->schema.has_two_coordinates |= coordinates.limit < 3 && !coordinates.more[1];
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

static void fill_up_to(mp_column *column, const mp_field *field, int64_t rows) {
  const bool is_flags = strcmp(field->name, MP_GHOST_FIELD) == 0; // A fill would hide the rows.
  mp_column_append(column, (mp_segment){.read = is_flags ? mp_read_constant : mp_read_fill,
                                        .rows = rows - column->rows});
}

// A type that holds both exactly. Returns false if there is none.
static bool widen(mp_number_type *type, mp_number_type other) {
  if (*type == other)
    return true;
  const mp_number_type low = MP_MIN(*type, other), high = MP_MAX(*type, other);
  *type = mp_number_is_real(low) ? MP_FLOAT64 : MP_INT64;
  return mp_number_is_real(low) || high <= MP_INT64;
}

bool mp_source_add_field(mp_source *source, mp_field field, int64_t first_row, mp_segment values) {
  if (values.dataset && (!values.dataset->is_numeric || field.components < 1 ||
                         field.components > MP_MOST_COMPONENTS)) {
    mp_warn("%s is left out: a field must have 1 to %d numbers a row, of at most 64 bits",
            values.dataset->label, MP_MOST_COMPONENTS);
    return false;
  }
  if (strcmp(field.name, MP_GHOST_FIELD) == 0)
    field.type = MP_UINT8; // VTK honours no other.
  int at = mp_schema_find(&source->schema, field.center, field.name);
  if (at < 0) {
    at = source->schema.field_count;
    field.name = mp_text_copy(field.name);
    field.role = mp_text_copy(field.role);
    *MP_APPEND(source->schema.fields, source->schema.field_count) = field;
    MP_APPEND(source->field_columns, source->column_count)->components = field.components;
  }
  mp_field *known = &source->schema.fields[at];
  mp_column *column = &source->field_columns[at];
  mp_number_type type = known->type;
  if (known->components != field.components || !widen(&type, field.type) ||
      column->rows > first_row) {
    // An array of another shape, or for the same rows, is a field of its own.
    MP_HOST_SCRATCH char *other_name = mp_format("%s_", field.name);
    if (mp_schema_find(&source->schema, field.center, other_name) < 0)
      mp_warn("%s becomes the field \"%s\": an earlier array named \"%s\" has the same rows, or "
              "another kind or width",
              values.dataset ? values.dataset->label : field.name, other_name, field.name);
    field.name = other_name;
    return mp_source_add_field(source, field, first_row, values);
  }
  known->type = column->type = type;
  fill_up_to(column, known, first_row);
  mp_column_append(column, values);
  return true;
}

void mp_source_fill_fields(mp_source *source) {
  for (int at = 0; at < source->schema.field_count; at++) {
    const mp_field *field = &source->schema.fields[at];
    fill_up_to(&source->field_columns[at], field,
               field->center == MP_ON_POINTS ? source->points.rows : source->types.rows);
  }
}

void mp_source_add_table(mp_source *source, mp_table table, const char *label) {
  for (int at = 0; at < source->schema.table_count; at++)
    if (strcmp(source->schema.tables[at].name, table.name) == 0) {
      mp_warn("%s is left out: an earlier array for the whole mesh has the name \"%s\"", label,
              table.name);
      mp_table_free(&table);
      return;
    }
  *MP_APPEND(source->schema.tables, source->schema.table_count) = table;
}

void mp_source_close(mp_source *source) {
  mp_column *const columns[] = {&source->points,       &source->types,
                                &source->lengths,      &source->corners,
                                &source->point_blocks, &source->point_partitions,
                                &source->cell_grids};
  for (int at = 0; at < MP_COUNT_OF(columns); at++)
    mp_column_free(columns[at]);
  for (int at = 0; at < source->column_count; at++)
    mp_column_free(&source->field_columns[at]);
  for (int at = 0; at < source->dataset_count; at++)
    mp_dataset_close(source->datasets[at]);
  for (int at = 0; at < source->allocation_count; at++)
    free(source->allocations[at]);
  free(source->field_columns);
  free(source->datasets);
  free(source->allocations);
  free(source->grids);
  mp_schema_free(&source->schema);
}
