#include "pipeline/files/save.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/summary.h"

#include <inttypes.h>
#include <stdlib.h>

const mp_key mp_output_keys[] = {
    {MP_KEY(mp_output_options, path, MP_KEY_PATH), .is_required = true,
     .help = "the mesh to write: .hdf or .vtkhdf for VTKHDF, .xdmf or .xmf for XDMF"},
    {MP_KEY(mp_output_options, partitions, MP_KEY_INTEGER), .default_value = "1", .min = 1,
     .max = 4096, .help = "VTKHDF: so many pieces with a ghost layer, for a parallel ParaView"},
    {MP_KEY(mp_output_options, compression, MP_KEY_INTEGER), .default_value = "0", .max = 9,
     .help = "the deflate level"},
    {MP_KEY(mp_output_options, original_ids, MP_KEY_FLAG), .default_value = "false",
     .help = "adds original_point_id and original_cell_id: the input row of each"},
    {MP_KEY(mp_output_options, report, MP_KEY_PATH), .only_reports = true,
     .help = "a JSON report; for [output] the run's, by default at path + .json"},
    {MP_KEY(mp_output_options, page, MP_KEY_PATH), .only_reports = true,
     .help = "the same report as an HTML page, with plots"},
    {0},
};

static bool is_xdmf(const char *path) {
  return mp_path_has_suffix(path, ".xdmf") || mp_path_has_suffix(path, ".xmf");
}

char *mp_output_companion(const char *path) {
  if (!is_xdmf(path))
    return NULL;
  char *companion = mp_format("%.*s.h5", (int)(strrchr(path, '.') - path), path);
  // XDMF's readers split "file:/dataset|slab" at these.
  for (char *at = companion + (mp_path_base_name(path) - path); (at = strpbrk(at, ":|"));)
    *at = '_';
  return companion;
}

bool mp_output_check(const mp_output_options *output) {
  const char *path = output->path;
  MP_HOST_SCRATCH char *companion = mp_output_companion(path);
  if (!companion && !mp_path_has_suffix(path, ".hdf") && !mp_path_has_suffix(path, ".vtkhdf"))
    return mp_fail(MP_BAD_INPUT, "%s: the output's name must end in .hdf, .vtkhdf, .xdmf or .xmf",
                   path);
  if (companion && output->partitions > 1)
    return mp_fail(MP_BAD_INPUT, "%s: output.partitions is for VTKHDF; name the output .hdf", path);
  return mp_path_check_writable(path, "output") &&
         (!companion || mp_path_check_writable(companion, "output's data"));
}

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

bool mp_mesh_save(const mp_mesh *mesh, const mp_output_options *output, json_t *metrics,
                  mp_atomic_batch *pending_files) {
  if (!mp_agree())
    return false;
  mp_progress_part(NULL, NULL);
  const mp_mesh view = view_for(mesh, output);
  if (metrics) {
    MP_HOST_SCRATCH char *checksum = mp_format("%016" PRIx64, mp_mesh_checksum(&view));
    mp_json_set_text(metrics, "path", output->path);
    mp_json_set_text(metrics, "checksum", checksum);
    if (output->page)
      mp_mesh_summarize(&view, metrics);
  }
  if (is_xdmf(output->path))
    mp_mesh_save_xdmf(&view, output, pending_files);
  else
    mp_mesh_save_vtkhdf(&view, output, pending_files);
  free(view.schema.fields);
  free(view.field_values);
  return mp_agree();
}
