#include "io/source.h"

#include "io/vtkhdf.h"
#include "kernels/host.h"

#include <stdlib.h>

bool mp_source_open(mp_source *source, const char *path, bool wants_tables) {
  *source = (mp_source){
      .points = {.type = MP_FLOAT64, .components = 3},
      .types = {.type = MP_UINT8, .components = 1},
      .lengths = {.type = MP_INT32, .components = 1},
      .corners = {.type = MP_INT64, .components = 1},
  };
  MP_H5_SCRATCH const hid_t file = mp_h5_open(path);
  return file >= 0 && mp_vtkhdf_describe(source, file, path, wants_tables);
}

void mp_source_close(mp_source *source) {
  mp_column_free(&source->points);
  mp_column_free(&source->types);
  mp_column_free(&source->lengths);
  mp_column_free(&source->corners);
  for (int at = 0; at < source->column_count; at++)
    mp_column_free(&source->field_columns[at]);
  for (int at = 0; at < source->dataset_count; at++)
    mp_dataset_close(source->datasets[at]);
  free(source->field_columns);
  free(source->datasets);
  mp_schema_free(&source->schema);
}

const mp_dataset *mp_source_open_dataset(mp_source *source, hid_t group, const char *name) {
  mp_dataset *dataset = mp_dataset_open(group, name);
  if (dataset)
    *MP_APPEND(source->datasets, source->dataset_count) = dataset;
  return dataset;
}

mp_column *mp_source_add_field(mp_source *source, mp_field field) {
  *MP_APPEND(source->schema.fields, source->schema.field_count) = field;
  mp_column *column = MP_APPEND(source->field_columns, source->column_count);
  *column = (mp_column){.type = field.type, .components = field.components};
  return column;
}
