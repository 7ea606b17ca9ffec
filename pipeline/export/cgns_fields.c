// A solution has an array for each component of a field, and a note that says which belong
// together.
#include "pipeline/export/cgns_writer.h"

#include "io/report/report.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

enum { MOST_COMPONENTS = 81 };

typedef struct {
  const mp_field *field;
  mp_stored_field values;
  const char *arrays[MOST_COMPONENTS];
} named_field;

typedef struct {
  mp_association association;
  named_field *fields;
  int count;
  mp_name_space names;
} field_list;

static void name_arrays(named_field *named, mp_name_space *names) {
  static const char *const vector[] = {"X", "Y", "Z"};
  static const char *const tensor[] = {"XX", "YY", "ZZ", "XY", "YZ", "XZ"};
  const mp_field *field = named->field;
  for (int at = 0; at < field->components; at++) {
    MP_HOST_SCRATCH char *name =
        field->components == 1       ? mp_text_copy(field->name)
        : field->components <= 3     ? mp_format("%s%s", field->name, vector[at])
        : field->is_symmetric_tensor ? mp_format("%s%s", field->name, tensor[at])
                                     : mp_format("%s_%d", field->name, at);
    named->arrays[at] = mp_cgns_spell(names, name, "array");
  }
}

static field_list list_fields(mp_model *model, mp_association association, bool *is_written) {
  // The library gives the last four a meaning among a solution's children.
  static const char *const own_names[] = {MP_CGNS_FIELDS_NOTE, "GridLocation", "Rind",
                                          "PointList",         "PointRange",   NULL};
  field_list list = {association, .names = mp_cgns_name_space(own_names)};
  const mp_schema *schema = &model->mesh->schema;
  for (int at = 0; at < schema->field_count; at++) {
    const mp_field *field = &schema->fields[at];
    if (field->association != association || mp_field_is_hidden(field) ||
        field->components > MOST_COMPONENTS)
      continue;
    named_field *named = MP_APPEND(list.fields, list.count);
    *named = (named_field){field, .values = mp_model_field(model, at)};
    name_arrays(named, &list.names);
    is_written[at] = true;
  }
  return list;
}

static mp_number_type stored_type(mp_number_type type) {
  return mp_number_is_real(type) ? type : type <= MP_INT32 ? MP_INT32 : MP_INT64;
}

typedef struct {
  mp_stored_field field;
  int component;
  mp_number_type type;
  const mp_lid *rows; // NULL for all.
} component;

static void make_values(const void *context, int64_t first, int64_t count, void *out) {
  const component c = *(const component *)context;
  for (int64_t at = 0; at < count; at++) {
    const int64_t from =
        (c.rows ? c.rows[first + at] : first + at) * c.field.components + c.component;
    if (c.type == MP_FLOAT64)
      ((uint64_t *)out)[at] = ((const uint64_t *)c.field.values)[from];
    else if (c.type == MP_FLOAT32)
      ((uint32_t *)out)[at] = ((const uint32_t *)c.field.values)[from];
    else
      mp_cgns_store_integer(
          out, at, c.type,
          (int64_t)mp_stored_integer(c.field.values, from, c.field.bytes, c.field.is_signed));
  }
}

// A node with the values of the cells of some groups that follow each other, or else of all points.
typedef struct {
  int node;
  const mp_cell_group *groups;
  int group_count;
  mp_gid rows;
} holder;

static void add_component(mp_cgns_writer *w, const holder *h, const char *name, component values) {
  const int array = mp_cgns_add_array(&w->file, h->node, name, "DataArray_t",
                                      (mp_cgns_shape){values.type, h->rows, 0}, NULL);
  if (!h->groups)
    mp_cgns_fill(&w->file, array, 0, w->model.mesh->verts.own.count, 1, make_values,
                 MP_CONTEXT(values));
  for (int at = 0; h->groups && at < h->group_count; at++) {
    values.rows = h->groups[at].cells.rows;
    mp_cgns_fill(&w->file, array, h->groups[at].start - h->groups->start, h->groups[at].cells.count,
                 1, make_values, MP_CONTEXT(values));
  }
}

// Returns the field's entry in the note.
static json_t *add_field(mp_cgns_writer *w, const holder *h, const named_field *named) {
  const mp_field *field = named->field;
  json_t *arrays = json_array();
  for (int at = 0; at < field->components; at++) {
    add_component(w, h, named->arrays[at],
                  (component){named->values, at, stored_type(field->type), NULL});
    json_array_append_new(arrays, mp_json_text(named->arrays[at]));
  }
  json_t *entry = json_pack("{sossso}", "name", mp_json_text(field->name), "type",
                            mp_number_name(field->type), "arrays", arrays);
  if (field->role)
    mp_json_set_text(entry, "role", field->role);
  if (field->is_symmetric_tensor)
    json_object_set_new(entry, "symmetric", json_true());
  return entry;
}

// `is_chosen` is NULL for all the fields.
static void add_fields(mp_cgns_writer *w, holder h, const field_list *list,
                       const uint64_t *is_chosen) {
  json_auto_t *entries = json_array();
  for (int at = 0; at < list->count; at++)
    if (!is_chosen || is_chosen[at])
      json_array_append_new(entries, add_field(w, &h, &list->fields[at]));
  MP_HOST_SCRATCH char *note =
      mp_require_memory(json_dumps(entries, JSON_COMPACT | JSON_ENSURE_ASCII));
  mp_cgns_add_text(&w->file, h.node, MP_CGNS_FIELDS_NOTE, "Descriptor_t", note);
}

static bool has_values(const named_field *named, const mp_row_list *cells) {
  const mp_stored_field *field = &named->values;
  for (const mp_lid *cell = cells->rows; cell < cells->rows + cells->count; cell++)
    if (field->is_real ? !mp_row_is_nan(field, *cell)
                       : !mp_row_is_fill(field->values, *cell, mp_field_row_bytes(named->field)))
      return true;
  return false;
}

// A solution covers only the cells of the zone's dimension.
static void add_section_values(mp_cgns_writer *w, int at, const field_list *list) {
  const mp_cell_group *group = &w->groups.groups[at];
  MP_HOST_SCRATCH uint64_t *is_chosen = MP_HOST_NEW(uint64_t, list->count + 1);
  uint64_t *is_any_chosen = &is_chosen[list->count];
  for (int field = 0; field < list->count; field++)
    *is_any_chosen |= is_chosen[field] = has_values(&list->fields[field], &group->cells);
  mp_comm_reduce_each(MP_OP_OR, is_chosen, list->count + 1);
  if (!*is_any_chosen)
    return;
  const int node =
      mp_cgns_add_node(&w->file, w->sections[at], MP_CGNS_SECTION_VALUES, "UserDefinedData_t");
  add_fields(w, (holder){node, group, 1, group->cells.total}, list, is_chosen);
}

static const char *const solution_names[] = {"VertexSolution", "CellSolution"};

static void add_solution(mp_cgns_writer *w, const field_list *list) {
  const bool is_on_cells = list->association == MP_ON_CELLS;
  const int node =
      mp_cgns_add_node(&w->file, w->zone, solution_names[list->association], "FlowSolution_t");
  mp_cgns_add_text(&w->file, node, "GridLocation", "GridLocation_t",
                   is_on_cells ? "CellCenter" : "Vertex");
  if (!is_on_cells) {
    add_fields(w, (holder){node, .rows = w->model.mesh->verts.own.total}, list, NULL);
    return;
  }
  int groups = 0;
  while (groups < w->groups.count && w->groups.groups[groups].start < w->cells)
    groups++;
  add_fields(w, (holder){node, w->groups.groups, groups, w->cells}, list, NULL);
  for (; groups < w->groups.count; groups++)
    add_section_values(w, groups, list);
}

static void add_pointer(mp_cgns_writer *w, int parent, const char *name, const char *target) {
  MP_HOST_SCRATCH char *padded = mp_format("%-*s", MP_CGNS_LONGEST_NAME, target);
  mp_cgns_add_array(&w->file, parent, name, "DataArray_t",
                    (mp_cgns_shape){MP_INT8, 1, MP_CGNS_LONGEST_NAME}, padded);
}

static void add_time(mp_cgns_writer *w, const bool *has_solution) {
  static const char *const pointers[] = {"FlowSolutionVertexPointers", "FlowSolutionCellPointers"};
  mp_cgns_file *file = &w->file;
  mp_cgns_add_text(file, w->base, "SimulationType", "SimulationType_t", "TimeAccurate");
  const int steps = mp_cgns_add_integers(file, w->base, "BaseIterativeData", "BaseIterativeData_t",
                                         (mp_cgns_shape){MP_INT32, 1, 0}, (int64_t[]){1});
  mp_cgns_add_array(file, steps, "TimeValues", "DataArray_t", (mp_cgns_shape){MP_FLOAT64, 1, 0},
                    &w->model.mesh->schema.time);
  const int node = mp_cgns_add_node(file, w->zone, "ZoneIterativeData", "ZoneIterativeData_t");
  const bool has_both = has_solution[MP_ON_POINTS] && has_solution[MP_ON_CELLS];
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++)
    if (has_solution[association])
      add_pointer(w, node, has_both ? pointers[association] : "FlowSolutionPointers",
                  solution_names[association]);
}

void mp_cgns_write_fields(mp_cgns_writer *w, bool *is_written) {
  bool has_solution[2];
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    field_list list = list_fields(&w->model, association, is_written);
    has_solution[association] = mp_agree() && list.count > 0;
    if (has_solution[association])
      add_solution(w, &list);
    mp_name_space_free(&list.names);
    free(list.fields);
  }
  if (w->model.mesh->schema.has_time)
    add_time(w, has_solution);
}
