#include "pipeline/files/save.h"

#include "io/source/sets.h"
#include "io/text/names.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/dolfinx_tags.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/summary.h"

#include <stdlib.h>

static bool is_saved(const mp_schema *schema, const mp_field *field, bool with_original_ids) {
  if (field->is_original_ids || field->is_tracer)
    return with_original_ids && !field->is_tracer;
  for (const mp_field *other = schema->fields; other < schema->fields + schema->field_count;
       other++)
    if (with_original_ids && other->is_original_ids && other->association == field->association &&
        strcmp(other->name, field->name) == 0)
      return false;
  return true;
}

// The mesh with only the fields that go into this output. Free its two lists, and nothing else.
static mp_mesh view_for(const mp_mesh *mesh, const mp_output_options *output) {
  mp_mesh view = *mesh;
  view.schema.fields = MP_HOST_NEW(mp_field, mesh->schema.field_count);
  view.field_values = MP_HOST_NEW(void *, mesh->schema.field_count);
  view.schema.field_count = 0;
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (is_saved(&mesh->schema, &mesh->schema.fields[at], output->original_ids)) {
      view.field_values[view.schema.field_count] = mesh->field_values[at];
      view.schema.fields[view.schema.field_count] = mesh->schema.fields[at];
      view.schema.fields[view.schema.field_count++].is_original_ids = false;
    }
  return view;
}

// The set's name, as far as HDF5 and the other fields allow.
static char *name_marks(const mp_schema *schema, const mp_set *set) {
  MP_HOST_SCRATCH char *label = mp_set_label(set);
  char *name = mp_name_without_slashes(label);
  while (strcmp(name, ".") == 0 || strncmp(name, "vtkG", 4) == 0 ||
         mp_schema_find(schema, mp_set_association(set), name) >= 0) {
    MP_HOST_SCRATCH char *taken = name;
    name = mp_format("set_%s", taken);
  }
  return name;
}

// Puts two tags first, in place of any fields of their names, and asks for the grids that DOLFINx
// reads.
static void add_dolfinx_tags(const mp_mesh *mesh, mp_mesh *shown) {
  mp_make_dolfinx_tags(mesh, shown->schema.fields, shown->field_values);
  shown->schema.field_count = MP_DOLFINX_TAGS;
  shown->schema.name = NULL;
  shown->schema.has_tag_grids = true;
  shown->schema.has_two_coordinates = mp_mesh_dimension(mesh) <= 2;
}

// The mesh with a field that marks each set, in place of the hidden ones. It borrows the others.
static mp_mesh show_sets(const mp_mesh *mesh, bool is_for_dolfinx) {
  mp_mesh shown = *mesh;
  mp_schema *schema = &shown.schema;
  const int most_fields = MP_DOLFINX_TAGS + schema->field_count + schema->set_count;
  schema->fields = MP_HOST_NEW(mp_field, most_fields);
  shown.field_values = MP_HOST_NEW(void *, most_fields);
  schema->field_count = 0;
  if (is_for_dolfinx)
    add_dolfinx_tags(mesh, &shown);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->rule == MP_RULE_MEMBERSHIP)
      continue;
    if (mp_schema_find(schema, field->association, field->name) >= 0) {
      mp_warn("the field %s is replaced: output.layout makes it afresh from the sets", field->name);
      continue;
    }
    shown.field_values[schema->field_count] = mesh->field_values[at];
    schema->fields[schema->field_count++] = *field;
  }
  MP_HOST_SCRATCH const mp_set **sorted = mp_schema_sort_sets(schema);
  for (int at = 0; at < schema->set_count; at++) {
    const mp_set *set = sorted[at];
    const mp_association association = mp_set_association(set);
    shown.field_values[schema->field_count] = mp_mesh_mark_set(mesh, set);
    const mp_field field = {name_marks(schema, set), NULL, association, MP_UINT8, 1, .marks = set,
                            .note = mp_set_note(set)};
    schema->fields[schema->field_count++] = field;
  }
  return shown;
}

static void free_shown(mp_mesh *shown, bool is_for_dolfinx) {
  for (int at = 0; is_for_dolfinx && at < MP_DOLFINX_TAGS; at++)
    mp_free(shown->field_values[at]);
  for (int at = 0; at < shown->schema.field_count; at++)
    if (shown->schema.fields[at].marks) {
      free(shown->schema.fields[at].name);
      free(shown->schema.fields[at].note);
      mp_free(shown->field_values[at]);
    }
  free(shown->schema.fields);
  free(shown->field_values);
}

static mp_mesh_writer *find_writer(const mp_output_options *output) {
  const mp_mesh_format *format = mp_output_format(output->path);
#define RETURN_IF_CHOSEN(name)                                                                     \
  if (format == &mp_##name##_format)                                                               \
    return mp_mesh_save_##name;
  MP_FORMATS(MP_NO_WRITER, RETURN_IF_CHOSEN)
  return NULL;
}

bool mp_mesh_save(const mp_mesh *mesh, const mp_output_options *output, json_t *metrics,
                  mp_atomic_batch *pending_files) {
  mp_mesh_writer *writer = find_writer(output);
  if (!writer)
    mp_output_check(output);
  if (!mp_agree() || !writer)
    return false;
  mp_progress_part(NULL, NULL);
  const mp_mesh chosen = view_for(mesh, output);
  mp_mesh view = mp_mesh_view_in_file_order(&chosen);
  if (metrics) {
    mp_json_set_text(metrics, "path", output->path);
    mp_mesh_report_checksums(&view, metrics);
    if (output->page)
      mp_mesh_summarize(&view, metrics);
  }
  if (mp_output_format(output->path)->marks_sets) {
    const bool is_for_dolfinx = output->layout == MP_LAYOUT_OF_DOLFINX;
    mp_mesh shown = show_sets(&view, is_for_dolfinx);
    shown.schema.has_tag_grids &= !output->spool; // A series has one grid in each step.
    writer(&shown, output, pending_files);
    free_shown(&shown, is_for_dolfinx);
  } else {
    writer(&view, output, pending_files);
  }
  mp_mesh_free_view(&view, &chosen);
  free(chosen.schema.fields);
  free(chosen.field_values);
  return mp_agree();
}
