#include "pipeline/files/series_xdmf.h"

#include "io/file/paths.h"
#include "io/source/field_data.h"
#include "kernels/base/host.h"
#include "kernels/base/status.h"
#include "pipeline/files/spool.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <stdlib.h>

// An array is named after the step that first had its values.
static void rename_array(mp_array_spec *spec, int64_t step) {
  MP_HOST_SCRATCH char *plain = spec->name;
  spec->name = mp_format("%s_step%" PRId64, plain, step);
}

static void write_series(const mp_schema *schema, const mp_output_options *output,
                         const char *h5_path, mp_atomic_batch *pending_files) {
  mp_spool *spool = output->spool;
  mp_array_file file = {0};
  MP_HOST_SCRATCH const char **texts = MP_HOST_NEW(const char *, spool->steps);
  for (int64_t step = 0; step < spool->steps; step++) {
    texts[step] = json_string_value(json_object_get(mp_spool_entry(spool, step), "xml"));
    for (int array = 0; array < mp_spool_count_arrays(spool); array++) {
      const mp_spooled rows = mp_spool_find(spool, step, array);
      if (rows.address < 0 || rows.step < step)
        continue;
      mp_array_spec spec = mp_spool_describe_array(spool, array);
      spec.type = rows.type;
      rename_array(&spec, step);
      mp_spool_append_to(spool, rows, &file, mp_array_file_declare(&file, spec));
    }
  }
  mp_schema timeless = *schema;
  timeless.has_time = false;
  if (spool->globals.varies)
    mp_warn("an XDMF series keeps only the last step's FieldData; .hdf keeps every step's");
  mp_array_file_write(
      &file,
      (mp_file_spec){.write_rest = mp_field_data_write, .context = &timeless, .label = h5_path},
      (int)output->compression, pending_files);
  mp_array_file_free(&file);
  MP_HOST_SCRATCH char *xml =
      mp_rank() == 0 && !mp_failed() ? mp_xdmf_compose_series(texts, spool->steps) : NULL;
  if (xml)
    mp_atomic_batch_add_text(pending_files, output->path, xml);
}

void mp_xdmf_add_step(mp_array_file *file, const mp_xdmf_grid_spec *grid, const mp_schema *schema,
                      const mp_output_options *output, mp_atomic_batch *pending_files) {
  mp_spool *spool = output->spool;
  mp_schema timed = *schema;
  timed.has_time = true;
  timed.time = mp_spool_time_of(spool, schema);
  json_t *entry = mp_spool_add(spool, file, timed.time);
  for (mp_array_spec *spec = file->arrays; spec < file->arrays + file->array_count; spec++)
    rename_array(spec, mp_spool_find(spool, spool->step, mp_spool_find_array(spool, spec)).step);
  MP_HOST_SCRATCH char *h5_path = mp_output_companion(output->path);
  MP_HOST_SCRATCH char *xml =
      mp_failed() ? NULL
                  : mp_xdmf_compose(mp_path_base_name(h5_path), file->arrays, grid, 1, &timed);
  if (xml && mp_rank() == 0)
    mp_json_set_text(entry, "xml", xml);
  if (mp_spool_is_at_last(spool) && mp_agree())
    write_series(schema, output, h5_path, pending_files);
}
