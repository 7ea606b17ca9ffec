#include "pipeline/export/med_writer.h"

#include "kernels/base/host.h"
#include "pipeline/export/spelling.h"

// The components' names must fit an HDF5 attribute, which holds 64 KiB.
enum { COMPONENT_NAME_BYTES = 16, MOST_COMPONENTS = 4000 };
enum { MED_FLOAT64 = 6, MED_INT32 = 24, MED_INT64 = 26 };

// One component of a field, on the listed rows or, with NULL, on all.
typedef struct {
  mp_stored_field field;
  const mp_lid *rows;
  int component, bytes;
} component_run;

static mp_number_type stored_type(const mp_field *field) {
  return mp_number_is_real(field->type) ? MP_FLOAT64
         : field->type <= MP_INT32      ? MP_INT32
                                        : MP_INT64;
}

static void make_values(const void *context, int64_t first, int64_t count, void *out) {
  const component_run run = *(const component_run *)context;
  const mp_stored_field *field = &run.field;
  for (int64_t at = 0; at < count; at++) {
    const int64_t row = run.rows ? run.rows[first + at] : first + at;
    const int64_t place = row * field->components + run.component;
    if (field->is_real)
      ((double *)out)[at] = mp_stored_real(field->values, place, field->bytes);
    else
      mp_store_bits(out, at, run.bytes,
                    mp_stored_integer(field->values, place, field->bytes, field->is_signed));
  }
}

static void add_values(mp_med_file *file, const char *step, const char *entity,
                       const mp_stored_field *field, mp_number_type type, const mp_row_list *list) {
  const char *parent = mp_med_add_group(file, step, entity);
  mp_med_set_text(file, "GAU", "");
  mp_med_set_text(file, "PFL", MP_MED_NO_PROFILE);
  const char *profile = mp_med_add_group(file, parent, MP_MED_NO_PROFILE);
  mp_med_set_text(file, "GAU", "");
  mp_med_set_integer(file, "NBR", list->total);
  mp_med_set_integer(file, "NGA", 1);
  mp_med_add_array(file, profile, "CO", type, list->total, field->components);
  component_run run = {*field, list->rows, .bytes = (int)mp_number_bytes(type)};
  for (; run.component < field->components; run.component++)
    mp_record_file_add_records(&file->records, list->count, (size_t)run.bytes, make_values,
                               MP_CONTEXT(run));
}

// Every type gets values, if only NaN, as meshio cannot read a field that skips one.
static void add_cell_values(mp_med_writer *w, const char *step, const mp_stored_field *field,
                            mp_number_type type) {
  for (int at = 0; at < w->groups.count; at++) {
    const mp_cell_group *group = &w->groups.groups[at];
    MP_HOST_SCRATCH char *entity = mp_format("MAI.%s", mp_med_type_of(group->class)->name);
    add_values(&w->file, step, entity, field, type, &group->cells);
  }
}

static void set_components(mp_med_file *file, int components) {
  const size_t bytes = (size_t)components * COMPONENT_NAME_BYTES;
  MP_HOST_SCRATCH char *names = MP_HOST_NEW(char, bytes + 1);
  mp_med_set_integer(file, "NCO", components);
  mp_med_set_text(file, "UNI", memset(names, ' ', bytes));
  for (int at = 0; at < components; at++)
    snprintf(names + (ptrdiff_t)at * COMPONENT_NAME_BYTES, COMPONENT_NAME_BYTES + 1, "X%-15d",
             at + 1);
  mp_med_set_text(file, "NOM", names);
}

static void add_field(mp_med_writer *w, const char *parent, const char *name, int at) {
  const mp_mesh *mesh = w->model.mesh;
  const mp_field *field = &mesh->schema.fields[at];
  const mp_number_type type = stored_type(field);
  mp_med_file *file = &w->file;
  const char *group = mp_med_add_group(file, parent, name);
  mp_med_set_text(file, "MAI", w->name);
  mp_med_set_integer(file, "TYP",
                     type == MP_FLOAT64 ? MED_FLOAT64
                     : type == MP_INT32 ? MED_INT32
                                        : MED_INT64);
  set_components(file, field->components);
  mp_med_set_text(file, "UNT", "");
  if (field->role)
    mp_med_set_text(file, MP_MED_ROLE_NOTE, field->role);
  const char *step = mesh->schema.has_time ? mp_med_add_step(file, group, 1, mesh->schema.time)
                                           : mp_med_add_step(file, group, MP_MED_NO_STEP, 0);
  mp_med_set_integer(file, "RDT", MP_MED_NO_STEP);
  mp_med_set_integer(file, "ROR", MP_MED_NO_STEP);
  const mp_stored_field values = mp_model_field(&w->model, at);
  const mp_row_list nodes = {mesh->verts.own.total, .count = mesh->verts.own.count};
  if (field->association == MP_ON_POINTS)
    add_values(file, step, "NOE", &values, type, &nodes);
  else
    add_cell_values(w, step, &values, type);
}

bool mp_med_add_fields(mp_med_writer *w, bool *is_held) {
  const mp_schema *schema = &w->model.mesh->schema;
  mp_name_space space = {"MED", MP_MED_NAME_BYTES, .forbidden = "/"};
  const char *parent = NULL;
  for (int at = 0; at < schema->field_count; at++) {
    const mp_field *field = &schema->fields[at];
    if (is_held[at] || mp_field_is_hidden(field) || field->components > MOST_COMPONENTS)
      continue;
    parent = parent ? parent : mp_med_add_group(&w->file, "", "CHA");
    add_field(w, parent, mp_name_space_spell(&space, field->name, "field"), at);
    is_held[at] = true;
  }
  mp_name_space_free(&space);
  return parent != NULL;
}
