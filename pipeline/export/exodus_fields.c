#include "pipeline/export/exodus_writer.h"

#include "io/dataset/numbers.h"
#include "kernels/base/host.h"
#include "pipeline/files/spool.h"
#include "pipeline/parallel/comm.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_GLOBAL_VALUES = 9 }; // Of one array.

// An Exodus variable is one component of a field.
typedef struct {
  mp_stored_field field;
  int component;
  const mp_lid *rows; // NULL for all in turn.
} variable;

typedef struct {
  mp_name_space space;
  const char **names;
  variable *items;
  int name_count, count;
} variable_list;

static void free_list(variable_list *list) {
  mp_name_space_free(&list->space);
  free((void *)list->names);
  free(list->items);
}

static void name_components(variable_list *list, const char *name, int count) {
  static const char *const of_vector[] = {"x", "y", "z"};
  static const char *const of_symmetric[] = {"xx", "yy", "zz", "xy", "yz", "zx"};
  static const char *const of_tensor[] = {"xx", "xy", "xz", "yx", "yy", "yz", "zx", "zy", "zz"};
  const char *const *endings = count <= 3   ? of_vector
                               : count == 6 ? of_symmetric
                               : count == 9 ? of_tensor
                                            : NULL;
  for (int at = 0; at < count; at++) {
    MP_HOST_SCRATCH char *whole = count == 1 ? mp_text_copy(name)
                                  : endings  ? mp_format("%s_%s", name, endings[at])
                                             : mp_format("%s_%d", name, at + 1);
    *MP_APPEND(list->names, list->name_count) = mp_name_space_spell(&list->space, whole, "field");
  }
}

// Returns the dimension that counts them.
static int put_variable_names(mp_exodus_writer *writer, const char *stem,
                              const variable_list *list) {
  const int rows =
      mp_plan_add_dimension(&writer->plan, MP_EXODUS_NAME("num_%s_var", stem), list->name_count);
  mp_exodus_put_names(writer, MP_EXODUS_NAME("name_%s_var", stem), rows, list->names);
  return rows;
}

// The fields that nothing else holds.
static variable_list list_variables(mp_exodus_writer *writer, mp_association association) {
  const mp_mesh *mesh = writer->model.mesh;
  variable_list list = {.space = mp_exodus_name_space()};
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->association != association || mp_field_is_hidden(field) || writer->holds_field[at])
      continue;
    writer->holds_field[at] = true;
    name_components(&list, field->name, field->components);
    const mp_stored_field stored = mp_model_field(&writer->model, at);
    for (int component = 0; component < field->components; component++)
      *MP_APPEND(list.items, list.count) = (variable){stored, component, NULL};
  }
  return list;
}

static void make_values(const void *context, int64_t first, int64_t count, void *out) {
  const variable *v = context;
  for (int64_t row = first; row < first + count; row++)
    mp_exodus_store_real(out, row - first,
                         mp_field_value(&v->field, v->rows ? v->rows[row] : row, v->component));
}

static void put_values(mp_exodus_writer *writer, const char *name, int rows, mp_lid own_rows,
                       variable values) {
  mp_exodus_put_array(writer,
                      mp_plan_add_variable(&writer->plan, name, MP_FLOAT64, writer->steps, rows),
                      own_rows, 1, make_values, MP_CONTEXT(values));
}

static bool put_nodal_variables(mp_exodus_writer *writer) {
  variable_list list = list_variables(writer, MP_ON_POINTS);
  if (list.count > 0)
    put_variable_names(writer, "nod", &list);
  for (int at = 0; at < list.count; at++)
    put_values(writer, MP_EXODUS_NAME("vals_nod_var%d", at + 1), writer->nodes,
               writer->model.mesh->verts.own.count, list.items[at]);
  free_list(&list);
  return list.count > 0;
}

// For each group and then each variable, whether it has any value but NaN.
static uint64_t *find_truth(const mp_cell_groups *groups, const variable *variables, int count) {
  uint64_t *truth = MP_HOST_NEW(uint64_t, (int64_t)groups->count *count);
  for (int64_t at = 0; at < (int64_t)groups->count * count && !mp_failed(); at++) {
    const mp_row_list *cells = &groups->groups[at / count].cells;
    const variable *v = &variables[at % count];
    for (mp_lid row = 0; row < cells->count && !truth[at]; row++)
      truth[at] = (bool)!isnan(mp_field_value(&v->field, cells->rows[row], v->component));
  }
  mp_comm_reduce_each(MP_OP_OR, truth, mp_narrow((int64_t)groups->count * count));
  return truth;
}

// Facets become sides, which have no variables here.
static void warn_of_facet_values(const mp_exodus_writer *writer, const variable_list *list) {
  const mp_lid cells = writer->model.cells.layout.rows;
  MP_HOST_SCRATCH uint64_t *has_any = MP_HOST_NEW(uint64_t, list->count);
  for (mp_lid cell = 0; cell < cells && !mp_failed(); cell++)
    for (int at = 0; mp_group_of_cell(&writer->groups, cell) == MP_NO_GROUP && at < list->count;
         at++) {
      const mp_stored_field *field = &list->items[at].field;
      const double value = mp_field_value(field, cell, list->items[at].component);
      const double fill = field->is_signed ? -1 : ldexp(1, 8 * field->bytes) - 1;
      has_any[at] |= (bool)(field->is_real ? !isnan(value) : value != fill);
    }
  mp_comm_reduce_each(MP_OP_OR, has_any, list->count);
  MP_HOST_SCRATCH char *names = NULL;
  for (int at = 0; at < list->count; at++)
    if (has_any[at])
      mp_text_list_add(&names, list->names[at]);
  if (names)
    mp_warn("the Exodus file leaves out these fields' values on facets: %s", names);
}

static void put_element_values(mp_exodus_writer *writer, const variable_list *list) {
  const mp_cell_groups *groups = &writer->groups;
  const int columns = put_variable_names(writer, "elem", list);
  MP_HOST_SCRATCH uint64_t *truth = find_truth(groups, list->items, list->count);
  int64_t *table =
      MP_HOST_NEW(int64_t, writer->plan.dimensions[writer->block_rows].length * list->count);
  for (int block = 0; block < groups->count; block++)
    for (int at = 0; at < list->count; at++) {
      const mp_row_list *cells = &groups->groups[block].cells;
      const int64_t entry = (int64_t)block * list->count + at;
      table[entry] = truth[entry] || writer->spool; // A later step may have values.
      if (table[entry])
        put_values(writer, MP_EXODUS_NAME("vals_elem_var%deb%d", at + 1, block + 1),
                   writer->blocks[block].rows, cells->count,
                   (variable){list->items[at].field, list->items[at].component, cells->rows});
    }
  mp_plan_add_variable(&writer->plan, "elem_var_tab", MP_INT32, writer->block_rows, columns)
      ->numbers = table;
  warn_of_facet_values(writer, list);
}

static bool put_element_variables(mp_exodus_writer *writer) {
  if (writer->groups.count == 0)
    return false;
  variable_list list = list_variables(writer, MP_ON_CELLS);
  if (list.count > 0)
    put_element_values(writer, &list);
  free_list(&list);
  return list.count > 0;
}

typedef struct {
  const variable *columns;
  int count;
  const mp_lid *cells;
} attribute_table;

static void make_attributes(const void *context, int64_t first, int64_t count, void *out) {
  const attribute_table *table = context;
  for (int64_t row = 0; row < count; row++)
    for (int at = 0; at < table->count; at++)
      mp_exodus_store_real(out, row * table->count + at,
                           mp_field_value(&table->columns[at].field, table->cells[first + row], 0));
}

static void put_block_attributes(mp_exodus_writer *writer, int block, const variable *columns,
                                 int count) {
  const mp_row_list *cells = &writer->groups.groups[block].cells;
  const int width =
      mp_plan_add_dimension(&writer->plan, MP_EXODUS_NAME("num_att_in_blk%d", block + 1), count);
  mp_exodus_put_array(writer,
                      mp_plan_add_variable(&writer->plan, MP_EXODUS_NAME("attrib%d", block + 1),
                                           MP_FLOAT64, writer->blocks[block].rows, width),
                      cells->count, count, make_attributes,
                      MP_CONTEXT((attribute_table){columns, count, cells->rows}));
  MP_HOST_SCRATCH const char **names = MP_HOST_NEW(const char *, count);
  for (int at = 0; at < count; at++)
    names[at] = "";
  mp_exodus_put_names(writer, MP_EXODUS_NAME("attrib_name%d", block + 1), width, names);
}

// A block gets the attributes up to the last that has values in it.
static void put_attributes(mp_exodus_writer *writer) {
  const mp_schema *schema = &writer->model.mesh->schema;
  variable *columns = MP_MODEL_NEW(&writer->model, variable, schema->field_count);
  int count = 0;
  for (; columns; count++) {
    const int at = mp_schema_find(schema, MP_ON_CELLS,
                                  MP_EXODUS_NAME(MP_EXODUS_ATTRIBUTE_FIELD "%d", count + 1));
    if (at < 0 || schema->fields[at].components != 1 || !mp_number_is_real(schema->fields[at].type))
      break;
    writer->holds_field[at] = true;
    columns[count] = (variable){mp_model_field(&writer->model, at), 0, NULL};
  }
  MP_HOST_SCRATCH uint64_t *truth = find_truth(&writer->groups, columns, count);
  for (int block = 0; block < writer->groups.count; block++) {
    int width = count;
    while (width > 0 && !truth[(int64_t)block * count + width - 1])
      width--;
    if (width > 0)
      put_block_attributes(writer, block, columns, width);
  }
}

// Only the rank that lays out the file has any.
static bool put_global_variables(mp_exodus_writer *writer) {
  const mp_schema *schema = &writer->model.mesh->schema;
  variable_list list = {.space = mp_exodus_name_space()};
  double *values = MP_HOST_NEW(double, MOST_GLOBAL_VALUES * schema->global_field_count);
  for (int at = 0; at < schema->global_field_count; at++) {
    const mp_global_field *field = &schema->global_fields[at];
    const int64_t count = field->rows * field->components;
    writer->holds_global_field[at] =
        field->numbers && count > 0 && count <= MOST_GLOBAL_VALUES &&
        !(schema->has_time && strcmp(field->name, MP_TIME_FIELD) == 0) &&
        mp_numbers_convert(field->numbers, field->type, values + list.name_count, MP_FLOAT64,
                           count) < 0;
    if (writer->holds_global_field[at])
      name_components(&list, field->name, (int)count);
  }
  if (list.name_count > 0) {
    const int columns = put_variable_names(writer, "glo", &list);
    mp_plan_add_variable(&writer->plan, "vals_glo_var", MP_FLOAT64, writer->steps, columns)
        ->numbers = values;
  } else {
    free(values);
  }
  free_list(&list);
  return list.name_count > 0;
}

// Variables need a time step, so without a time they get one at 0.
void mp_exodus_put_fields(mp_exodus_writer *writer) {
  const mp_schema *schema = &writer->model.mesh->schema;
  const int times = writer->plan.variable_count;
  mp_plan_add_variable(&writer->plan, "time_whole", MP_FLOAT64, writer->steps, MP_NO_DIMENSION);
  put_attributes(writer);
  if (writer->spool)
    mp_exodus_note_fixed_part(writer);
  bool has_step = put_global_variables(writer) || schema->has_time || writer->spool;
  has_step |= put_nodal_variables(writer);
  has_step |= put_element_variables(writer);
  if (!has_step)
    return;
  double *time = writer->plan.variables[times].numbers = MP_HOST_NEW(double, 1);
  *time = writer->spool      ? mp_spool_time_of(writer->spool, schema)
          : schema->has_time ? schema->time
                             : 0;
}
