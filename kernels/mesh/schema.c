#include "kernels/mesh/schema.h"

#include "kernels/base/host.h"

#include <stdlib.h>

static const struct {
  const char *name;
  size_t bytes;
} number_types[] = {
    [MP_INT8] = {"int8", 1},       [MP_UINT8] = {"uint8", 1},   [MP_INT16] = {"int16", 2},
    [MP_UINT16] = {"uint16", 2},   [MP_INT32] = {"int32", 4},   [MP_UINT32] = {"uint32", 4},
    [MP_INT64] = {"int64", 8},     [MP_UINT64] = {"uint64", 8}, [MP_FLOAT32] = {"float32", 4},
    [MP_FLOAT64] = {"float64", 8},
};

size_t mp_number_bytes(mp_number_type type) {
  return number_types[type].bytes;
}

const char *mp_number_name(mp_number_type type) {
  return number_types[type].name;
}

void mp_global_field_free(mp_global_field *global_field) {
  for (int64_t row = 0; global_field->texts && row < global_field->rows; row++)
    free(global_field->texts[row]);
  free(global_field->texts);
  free(global_field->numbers);
  free(global_field->name);
}

void mp_schema_free(mp_schema *schema) {
  for (int at = 0; at < schema->field_count; at++) {
    free(schema->fields[at].name);
    free(schema->fields[at].role);
  }
  for (int at = 0; at < schema->global_field_count; at++)
    mp_global_field_free(&schema->global_fields[at]);
  free(schema->name);
  free(schema->fields);
  free(schema->global_fields);
  *schema = (mp_schema){0};
}

int mp_schema_find(const mp_schema *schema, mp_association association, const char *name) {
  for (int at = 0; at < schema->field_count; at++)
    if (schema->fields[at].association == association && !schema->fields[at].is_original_ids &&
        strcmp(schema->fields[at].name, name) == 0)
      return at;
  return -1;
}

int mp_schema_look_up(const mp_schema *schema, const char *name) {
  int at = mp_schema_find(schema, MP_ON_POINTS, name);
  if (at < 0)
    at = mp_schema_find(schema, MP_ON_CELLS, name);
  if (at < 0 && strncmp(name, "cell:", 5) == 0)
    at = mp_schema_find(schema, MP_ON_CELLS, name + 5);
  return at;
}

int mp_schema_find_global_field(const mp_schema *schema, const char *name) {
  for (int at = 0; at < schema->global_field_count; at++)
    if (strcmp(schema->global_fields[at].name, name) == 0)
      return at;
  return -1;
}

int mp_schema_put(mp_schema *schema, mp_field field) {
  int at = field.is_original_ids ? -1 : mp_schema_find(schema, field.association, field.name);
  field.name = mp_text_copy(field.name);
  field.role = mp_text_copy(field.role);
  if (at < 0) {
    at = schema->field_count;
    (void)MP_APPEND(schema->fields, schema->field_count);
  }
  free(schema->fields[at].name);
  free(schema->fields[at].role);
  schema->fields[at] = field;
  return at;
}

void mp_schema_vacate_role(mp_schema *schema, const mp_field *field) {
  for (mp_field *other = schema->fields; other < schema->fields + schema->field_count; other++)
    if (other->association == field->association && other->role &&
        strcmp(other->role, field->role) == 0) {
      free(other->role);
      other->role = NULL;
    }
}

int mp_schema_find_global_ids(const mp_schema *schema) {
  static const char *const names[] = {"GlobalIds", "GlobalPointIds", "vtkGlobalPointIds",
                                      "GlobalNodeId"};
  int named = -1;
  for (int at = 0; at < schema->field_count; at++) {
    const mp_field *field = &schema->fields[at];
    if (field->association != MP_ON_POINTS || field->components != 1 ||
        mp_number_is_real(field->type))
      continue;
    if (field->role && strcmp(field->role, "GlobalIds") == 0)
      return at;
    for (int name = 0; name < MP_COUNT_OF(names); name++)
      named = named < 0 && strcmp(field->name, names[name]) == 0 ? at : named;
  }
  return named;
}
