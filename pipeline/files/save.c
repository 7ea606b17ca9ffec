#include "pipeline/files/save.h"

#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/summary.h"

#include "pipeline/mesh/file_order.h"
#include <inttypes.h>
#include <stdlib.h>

static bool is_saved(const mp_schema *schema, const mp_field *field, bool with_original_ids) {
  if (field->is_original_ids)
    return with_original_ids;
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
    MP_HOST_SCRATCH char *checksum = mp_format("%016" PRIx64, mp_mesh_checksum(&view));
    mp_json_set_text(metrics, "path", output->path);
    mp_json_set_text(metrics, "checksum", checksum);
    if (output->page)
      mp_mesh_summarize(&view, metrics);
  }
  writer(&view, output, pending_files);
  mp_mesh_free_view(&view, &chosen);
  free(chosen.schema.fields);
  free(chosen.field_values);
  return mp_agree();
}
