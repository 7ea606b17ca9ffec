#include "pipeline/export/ply_properties.h"

#include "io/formats/ply/header.h"
#include "kernels/base/host.h"
#include "pipeline/export/faces.h"
#include "pipeline/export/spelling.h"

typedef struct {
  mp_model *model;
  mp_association association;
  mp_record_file *file;
  mp_name_space names;
  mp_ply_layout layout;
} declarer;

// `what` is as in mp_name_space_spell.
static void declare(declarer *d, const char *name, const char *what, mp_ply_column column) {
  mp_record_file_print(d->file, "property %s %s\n", mp_ply_type_name(column.type),
                       mp_name_space_spell(&d->names, name, what));
  *MP_APPEND(d->layout.columns, d->layout.count) = column;
}

static bool has_room(const declarer *d, int columns) {
  return d->layout.count + columns < MP_PLY_MOST_PROPERTIES;
}

static void declare_coordinates(declarer *d) {
  static const char *const axes[] = {"x", "y", "z"};
  const mp_stored_field points = {d->model->points, sizeof(double), 3, true, true};
  for (int axis = 0; axis < 3; axis++)
    declare(d, axes[axis], NULL,
            (mp_ply_column){d->model->mesh->schema.point_type, NULL, points, axis});
}

// Collective. PLY has no integers of 64 bits. Returns false if none of its types holds the values.
static bool narrow_type(const declarer *d, const mp_stored_field *values, mp_number_type *type) {
  if (mp_ply_type_name(*type))
    return true;
  const int bits = mp_model_integer_bits(d->model, d->association, values);
  *type = bits <= 31 ? MP_INT32 : MP_FLOAT64;
  return bits <= 53;
}

static bool suits(const mp_ply_convention *convention, const mp_field *field) {
  if (convention->components != field->components)
    return false;
  if (strcmp(field->name, convention->field) == 0)
    return true;
  return convention->role ? field->role && strcmp(field->role, convention->role) == 0
                          : field->type == MP_UINT8 && mp_rule_of(field) == MP_RULE_BLEND;
}

// The usual properties for normals, colours and the like, unless an earlier field has them.
static const mp_ply_convention *find_convention(const declarer *d, const mp_field *field) {
  const mp_ply_convention *convention = mp_ply_conventions;
  while (convention->field && !suits(convention, field))
    convention++;
  for (int at = 0; convention->field && at < d->names.taken_count; at++)
    if (strcmp(d->names.taken[at], convention->properties[0]) == 0)
      return NULL;
  return convention->field ? convention : NULL;
}

// Collective. Returns whether the file can hold it.
static bool declare_field(declarer *d, int at) {
  const mp_field *field = &d->model->mesh->schema.fields[at];
  mp_ply_column column = {field->type, .field = mp_model_field(d->model, at)};
  if (!has_room(d, field->components) || !narrow_type(d, &column.field, &column.type))
    return false;
  const mp_ply_convention *convention = find_convention(d, field);
  if (convention && strcmp(field->name, convention->field) != 0)
    mp_warn("the field \"%s\" has the usual names of %s in the PLY file", field->name,
            convention->field);
  for (; column.component < field->components; column.component++) {
    MP_HOST_SCRATCH char *numbered = mp_format("%s_%d", field->name, column.component);
    declare(d,
            convention              ? convention->properties[column.component]
            : field->components > 1 ? numbered
                                    : field->name,
            "field", column);
  }
  return true;
}

static bool has_only_other_cells(const mp_model *model, const mp_set *set) {
  bool has_cells = false;
  for (int at = 0; at < model->class_count; at++) {
    if (!mp_class_sides_in(&model->classes[at], set))
      continue;
    if (mp_class_is_face(&model->classes[at]))
      return false;
    has_cells = true;
  }
  return has_cells;
}

// Other programs see a property with the set's name, and pass over the comment that describes it.
static bool declare_set(declarer *d, const mp_set *set) {
  if (!has_room(d, 1) || has_only_other_cells(d->model, set))
    return false;
  MP_HOST_SCRATCH char *note = mp_set_note(set), *label = mp_set_label(set);
  MP_HOST_SCRATCH char *name = mp_format("set_%s", label);
  mp_record_file_print(d->file, "comment " MP_SET_NOTE " %s\n", note);
  declare(d, name, NULL, (mp_ply_column){MP_UINT8, .set = set});
  return true;
}

mp_ply_layout mp_ply_declare_properties(mp_model *model, mp_association association,
                                        mp_record_file *file, bool *holds_field, bool *holds_set) {
  const mp_schema *schema = &model->mesh->schema;
  declarer d = {model, association, file,
                .names = {model->format, .longest = 200, .forbidden = " "}};
  if (association == MP_ON_POINTS)
    declare_coordinates(&d);
  else
    mp_name_space_spell(&d.names, "vertex_indices", NULL);
  for (int at = 0; at < schema->field_count; at++)
    if (schema->fields[at].association == association && !mp_field_is_hidden(&schema->fields[at]))
      holds_field[at] = declare_field(&d, at);
  for (int at = 0; at < model->set_count; at++)
    if (mp_set_association(model->sets[at]) == association)
      holds_set[at] = declare_set(&d, model->sets[at]);
  mp_name_space_free(&d.names);
  return d.layout;
}
