#include "kernels/mesh/schema.h"

#include "kernels/base/host.h"

#include <inttypes.h>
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
  mp_schema_free_sets(schema);
  free(schema->name);
  free(schema->fields);
  free(schema->global_fields);
  *schema = (mp_schema){0};
}

int mp_schema_find(const mp_schema *schema, mp_association association, const char *name) {
  for (int at = 0; at < schema->field_count; at++)
    if (schema->fields[at].association == association && !mp_field_is_hidden(&schema->fields[at]) &&
        strcmp(schema->fields[at].name, name) == 0)
      return at;
  return -1;
}

int mp_schema_find_original_ids(const mp_schema *schema, mp_association association) {
  for (int at = 0; at < schema->field_count; at++)
    if (schema->fields[at].association == association && schema->fields[at].is_original_ids)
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
  int at = mp_field_is_hidden(&field) ? -1 : mp_schema_find(schema, field.association, field.name);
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

uint64_t mp_schema_hash_fields(const mp_schema *schema) {
  uint64_t hash = mp_hash(schema->point_type);
  for (const mp_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++) {
    const uint64_t numbers[] = {field->association, field->type, (uint64_t)field->components,
                                field->rule, field->is_symmetric_tensor};
    for (int at = 0; at < MP_COUNT_OF(numbers); at++)
      hash = mp_hash_pair(hash, numbers[at]);
    hash = mp_hash_text(mp_hash_text(hash, field->name), field->role ? field->role : "");
  }
  return hash;
}

void mp_schema_vacate_role(mp_schema *schema, const mp_field *field) {
  for (mp_field *other = schema->fields; other < schema->fields + schema->field_count; other++)
    if (other->association == field->association && other->role &&
        strcmp(other->role, field->role) == 0) {
      free(other->role);
      other->role = NULL;
    }
}

const char *const mp_role_names[] = {
    "GlobalIds",       "PedigreeIds", "Normals", "Tangents", "TCoords", "HigherOrderDegrees",
    "RationalWeights", "ProcessIds",  "Tensors", "Vectors",  "Scalars", NULL};

bool mp_field_has_role(const mp_field *field, const char *role) {
  return field->role && strcmp(field->role, role) == 0;
}

static bool is_integer_scalar(const mp_field *field) {
  return field->components == 1 && !mp_number_is_real(field->type);
}

// Older files give global ids no role.
static bool is_named_as_ids(const mp_field *field) {
  static const char *const names[2][4] = {
      {"GlobalIds", "GlobalPointIds", "vtkGlobalPointIds", "GlobalNodeId"},
      {"GlobalIds", "GlobalCellIds", "vtkGlobalCellIds", "GlobalElementId"}};
  for (int at = 0; at < MP_COUNT_OF(names[0]); at++)
    if (strcmp(field->name, names[field->association][at]) == 0)
      return true;
  return false;
}

int mp_schema_find_global_ids(const mp_schema *schema) {
  int named = -1;
  for (int at = 0; at < schema->field_count; at++) {
    const mp_field *field = &schema->fields[at];
    if (field->association != MP_ON_POINTS || !is_integer_scalar(field))
      continue;
    if (mp_field_has_role(field, "GlobalIds"))
      return at;
    named = named < 0 && is_named_as_ids(field) ? at : named;
  }
  return named;
}

const char *const mp_rule_names[] = {"blend",   "copy", "marker", "amount",
                                     "density", "id",   "normal", NULL};

static bool holds_colours(const mp_field *field) {
  return field->association == MP_ON_POINTS && field->type == MP_UINT8 &&
         (field->components == 3 || field->components == 4) &&
         (strcasestr(field->name, "color") || strcasestr(field->name, "colour") ||
          strcasestr(field->name, "rgb"));
}

mp_field_rule mp_rule_of(const mp_field *field) {
  if (field->rule != MP_RULE_BY_DEFAULT)
    return field->rule;
  if (mp_number_is_real(field->type))
    return mp_field_has_role(field, "Normals") && field->components == 3 ? MP_RULE_NORMAL
                                                                         : MP_RULE_BLEND;
  if (is_integer_scalar(field) && (mp_field_has_role(field, "GlobalIds") || is_named_as_ids(field)))
    return MP_RULE_ID;
  return holds_colours(field) ? MP_RULE_BLEND : MP_RULE_COPY;
}

const char *const mp_set_kind_names[] = {"block", "cells", "facets", "nodes", NULL};

int mp_schema_find_membership(const mp_schema *schema, mp_association association) {
  for (int at = 0; at < schema->field_count; at++)
    if (schema->fields[at].association == association &&
        schema->fields[at].rule == MP_RULE_MEMBERSHIP)
      return at;
  return -1;
}

const mp_set *mp_schema_add_set(mp_schema *schema, mp_set set) {
  set.name = mp_text_copy(set.name);
  set.tag_field = mp_text_copy(set.tag_field);
  set.type = mp_text_copy(set.type);
  set.slot = 0;
  for (int at = 0; at < schema->set_count; at++)
    set.slot += mp_set_association(&schema->sets[at]) == mp_set_association(&set);
  mp_set *added = MP_APPEND(schema->sets, schema->set_count);
  *added = set;
  return added;
}

const mp_set *mp_schema_find_fill_tag(const mp_schema *schema, const mp_field *field) {
  const int64_t fill = mp_number_is_signed(field->type)
                           ? -1
                           : (int64_t)(UINT64_MAX >> (64 - 8 * mp_number_bytes(field->type)));
  for (const mp_set *set = schema->sets; set < schema->sets + schema->set_count; set++)
    if (field->association == MP_ON_CELLS && set->tag_field && set->id == fill &&
        strcmp(set->tag_field, field->name) == 0)
      return set;
  return NULL;
}

static int compare_sets(const void *one, const void *other) {
  const mp_set *a = *(const mp_set *const *)one, *b = *(const mp_set *const *)other;
  if (a->kind != b->kind || a->has_id != b->has_id)
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : b->has_id - a->has_id;
  const int by_name = strcmp(a->name, b->name);
  return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : by_name ? by_name : a->slot - b->slot;
}

const mp_set **mp_schema_sort_sets(const mp_schema *schema) {
  const mp_set **sorted = MP_HOST_NEW(const mp_set *, schema->set_count + 1);
  for (int at = 0; at < schema->set_count; at++)
    sorted[at] = &schema->sets[at];
  qsort((void *)sorted, (size_t)schema->set_count, sizeof *sorted, compare_sets);
  return sorted;
}

char *mp_set_label(const mp_set *set) {
  return set->name[0] ? mp_text_copy(set->name) : mp_format("%" PRId64, set->id);
}

char *mp_set_full_name(const mp_set *set) {
  return set->name[0] ? mp_text_copy(set->name)
                      : mp_format("%s_%" PRId64, mp_set_kind_names[set->kind], set->id);
}

void mp_set_free(mp_set *set) {
  free(set->name);
  free(set->tag_field);
  free(set->type);
}

void mp_schema_free_sets(mp_schema *schema) {
  while (schema->set_count > 0)
    mp_set_free(&schema->sets[--schema->set_count]);
  free(schema->sets);
  schema->sets = NULL;
}
