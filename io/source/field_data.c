#include "io/source/field_data.h"

#include "io/hdf5/create.h"
#include "io/hdf5/dataset.h"
#include "kernels/base/host.h"

#include <stdlib.h>

enum { MAX_GLOBAL_FIELD_BYTES = 1 << 30 };

const mp_dataset *mp_source_open_array(mp_source *source, hid_t group, const char *name) {
  if (!mp_h5_is_group(group, name))
    return mp_h5_dataset_open(&source->pool, group, name);
  MP_HOST_SCRATCH char *label = mp_h5_label(group, name);
  mp_warn("%s is left out: it is a group; an array's name may not have a slash", label);
  return NULL;
}

// Reads all the texts, and returns `count` of them from `first` on.
static char **read_texts(const mp_dataset *dataset, int64_t first, int64_t count) {
  const int64_t size = mp_dataset_size(dataset);
  char **texts = mp_h5_read_texts(mp_h5_dataset_handle(dataset), size);
  for (int64_t at = 0; texts && at < size; at++)
    if (at < first || at >= first + count)
      free(texts[at]);
  return texts ? memmove(texts, texts + first, (size_t)count * sizeof *texts) : NULL;
}

static void read_global_field(mp_source *source, hid_t group, const char *name,
                              mp_row_chooser *choose, const void *context) {
  const mp_dataset *dataset = mp_source_open_array(source, group, name);
  if (!dataset)
    return;
  int64_t first = 0, rows = dataset->rows;
  if (choose)
    choose(context, name, dataset, &first, &rows);
  if (mp_failed())
    return;
  MP_H5_SCRATCH const hid_t stored = H5Dget_type(mp_h5_dataset_handle(dataset));
  const double held_rows = (double)(dataset->is_numeric ? rows : dataset->rows);
  if (held_rows * (double)dataset->components * (double)H5Tget_size(stored) >
          (double)MAX_GLOBAL_FIELD_BYTES ||
      dataset->components > INT32_MAX) {
    mp_warn("%s is left out: FieldData arrays above 1 GiB are not carried", dataset->label);
    return;
  }
  mp_global_field field = {
      .type = dataset->type, .rows = rows, .components = (int)dataset->components};
  if (dataset->is_numeric) {
    field.numbers = mp_host_alloc((size_t)(rows * field.components), mp_number_bytes(field.type));
    if (!mp_dataset_read(dataset, first, rows, field.type, field.numbers)) {
      mp_global_field_free(&field);
      return;
    }
  } else {
    field.rows *= field.components;
    field.texts = read_texts(dataset, first * field.components, field.rows);
    field.components = 1;
    if (!field.texts) {
      mp_warn("%s is left out: it holds neither numbers nor text", dataset->label);
      return;
    }
  }
  field.name = mp_text_copy(name);
  mp_source_add_global_field(source, field, dataset->label);
}

void mp_field_data_read(mp_source *source, hid_t parent, mp_row_chooser *choose,
                        const void *context) {
  if (!source->wants_global_fields || mp_failed() || !mp_h5_has(parent, "FieldData"))
    return;
  MP_H5_SCRATCH const hid_t group = mp_h5_require_group(&source->pool, parent, "FieldData");
  mp_h5_names members = mp_h5_list(group);
  for (int at = 0; at < members.count && !mp_failed(); at++) {
    mp_source_begin_global_field(source);
    read_global_field(source, group, members.names[at], choose, context);
    mp_source_end_global_field(source);
  }
  mp_h5_names_free(&members);
}

bool mp_field_data_write(hid_t parent, const void *mesh_schema) {
  const mp_schema *schema = mesh_schema;
  MP_H5_SCRATCH const hid_t group = mp_h5_create_group(parent, "FieldData");
  MP_H5_SCRATCH const hid_t text_type = H5Tcopy(H5T_C_S1);
  bool ok = group >= 0 && H5Tset_size(text_type, H5T_VARIABLE) >= 0;
  for (int at = 0; ok && at < schema->global_field_count; at++) {
    const mp_global_field *field = &schema->global_fields[at];
    ok = mp_h5_write_small(group, field->name, field->rows, field->components,
                           field->texts ? text_type : mp_h5_native_type(field->type),
                           field->texts ? (void *)field->texts : field->numbers);
  }
  if (ok && schema->has_time && mp_schema_find_global_field(schema, MP_TIME_FIELD) < 0)
    ok = mp_h5_write_small(group, MP_TIME_FIELD, 1, 1, H5T_NATIVE_DOUBLE, &schema->time);
  return ok;
}
