#include "pipeline/files/series_vtkhdf.h"

#include "kernels/base/host.h"
#include "kernels/base/status.h"
#include "pipeline/files/spool.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

typedef struct {
  mp_spool *spool;
  mp_array_file file;
  mp_vtkhdf_steps steps;
  int64_t *counts[3]; // The points, cells and corners of each partition.
  int partitions;
} composer;

static int64_t *add_table(composer *c, MP_TAKES char *name, int columns) {
  int64_t *values = MP_HOST_NEW(int64_t, c->steps.count *columns);
  *MP_APPEND(c->steps.tables, c->steps.table_count) = (mp_vtkhdf_step_table){name, values, columns};
  return values;
}

static const json_t *partitions_of(const mp_spool *spool, int64_t step) {
  return json_object_get(mp_spool_entry(spool, step), "partitions");
}

static bool repeats(const mp_spool *spool, int64_t step, int array) {
  const mp_spooled now = mp_spool_find(spool, step, array);
  return now.address >= 0 && now.step < step;
}

// Steps share their cells only as a whole.
static void add_cells(composer *c) {
  static const char *const names[] = {"PartOffsets", "NumberOfParts", "CellOffsets",
                                      "ConnectivityIdOffsets"};
  int64_t *tables[MP_COUNT_OF(names)], firsts[MP_COUNT_OF(names)] = {0};
  for (int at = 0; at < MP_COUNT_OF(names); at++)
    tables[at] = add_table(c, mp_text_copy(names[at]), 1);
  for (int64_t step = 0; step < c->steps.count; step++) {
    const json_t *partitions = partitions_of(c->spool, step);
    bool is_new = !json_equal(partitions, partitions_of(c->spool, step - 1));
    for (int array = MP_GRID_TYPES; array < MP_FIRST_GRID_FIELD; array++)
      is_new |= !repeats(c->spool, step, array);
    if (is_new) {
      memcpy(firsts,
             (int64_t[]){c->partitions, (int64_t)json_array_size(partitions),
                         c->file.arrays[MP_GRID_TYPES].rows,
                         c->file.arrays[MP_GRID_CONNECTIVITY].rows},
             sizeof firsts);
      for (int array = MP_GRID_TYPES; array < MP_FIRST_GRID_FIELD; array++)
        mp_spool_append_to(c->spool, mp_spool_find(c->spool, step, array), &c->file, array);
    }
    for (size_t at = 0; is_new && at < json_array_size(partitions); at++, c->partitions++)
      for (size_t kind = 0; kind < 3; kind++)
        *MP_APPEND(c->counts[kind], (int){c->partitions}) =
            json_integer_value(json_array_get(json_array_get(partitions, at), kind));
    for (int at = 0; at < MP_COUNT_OF(names); at++)
      tables[at][step] = firsts[at];
  }
}

// A step that lacks a field gets rows with no value.
static void add_rows(composer *c, int array) {
  const char *name = c->file.arrays[array].name + strlen("/VTKHDF/"), *field = strchr(name, '/');
  int64_t *firsts = add_table(c,
                              field ? mp_format("%.*sOffsets%s", (int)(field - name), name, field)
                                    : mp_text_copy("PointOffsets"),
                              1);
  for (int64_t step = 0; step < c->steps.count; step++) {
    firsts[step] = repeats(c->spool, step, array) ? firsts[step - 1] : c->file.arrays[array].rows;
    mp_spooled rows = mp_spool_find(c->spool, step, array);
    if (rows.address < 0 && !c->file.arrays[array].note)
      mp_warn("some steps lack the field %s, which has no value there", field ? field + 1 : name);
    else if (rows.address < 0)
      mp_fail(MP_BAD_INPUT, "%s: some steps lack the set %s; put {step} in the name",
              c->spool->label, field ? field + 1 : name);
    if (rows.address < 0)
      rows.rows =
          mp_spool_find(c->spool, step, name[0] == 'P' ? MP_GRID_POINTS : MP_GRID_TYPES).rows;
    if (!repeats(c->spool, step, array))
      mp_spool_append_to(c->spool, rows, &c->file, array);
  }
}

static void add_global_fields(composer *c, mp_schema *schema) {
  const mp_global_history *history = &c->spool->globals;
  schema->global_fields = history->fields;
  schema->global_field_count = history->count;
  schema->has_time = false;
  for (int at = 0; at < history->count; at++) {
    int64_t *firsts = add_table(c, mp_format("FieldDataOffsets/%s", history->fields[at].name), 1);
    int64_t *sizes = add_table(c, mp_format("FieldDataSizes/%s", history->fields[at].name), 2);
    for (int64_t step = 0; step < c->steps.count; step++) {
      firsts[step] = history->firsts[at][step];
      sizes[2 * step] = history->fields[at].components;
      sizes[2 * step + 1] = history->rows[at][step];
    }
  }
}

static void write_series(mp_vtkhdf_header header, const mp_output_options *output,
                         mp_atomic_batch *pending_files) {
  mp_spool *spool = output->spool;
  MP_HOST_SCRATCH double *times = MP_HOST_NEW(double, spool->steps);
  for (int64_t step = 0; step < spool->steps; step++)
    times[step] = json_number_value(json_object_get(mp_spool_entry(spool, step), "time"));
  composer c = {spool, .steps = {spool->steps, .times = times}};
  for (int array = 0; array < mp_spool_count_arrays(spool); array++)
    mp_array_file_declare(&c.file, mp_spool_describe_array(spool, array));
  add_cells(&c);
  for (int array = 0; array < c.file.array_count; array++)
    if (array == MP_GRID_POINTS || array >= MP_FIRST_GRID_FIELD)
      add_rows(&c, array);
  mp_schema schema = *header.schema;
  add_global_fields(&c, &schema);
  header = (mp_vtkhdf_header){&schema,     c.partitions,       c.counts[0],      c.counts[1],
                              c.counts[2], header.has_row_ids, .steps = &c.steps};
  mp_array_file_write(&c.file,
                      (mp_file_spec){.write_rest = mp_vtkhdf_write_header,
                                     .context = &header,
                                     .label = output->path},
                      (int)output->compression, pending_files);
  mp_array_file_free(&c.file);
  for (int at = 0; at < c.steps.table_count; at++) {
    free(c.steps.tables[at].name);
    free(c.steps.tables[at].values);
  }
  free(c.steps.tables);
  for (int kind = 0; kind < 3; kind++)
    free(c.counts[kind]);
  mp_log("hint: ParaView plays a VTKHDF series from version 5.12 on, and an .xdmf in any");
}

static void refuse_new_widths(mp_spool *spool, const mp_array_file *file) {
  for (const mp_array_spec *spec = file->arrays; spec < file->arrays + file->array_count; spec++)
    for (int array = 0;
         mp_spool_find_array(spool, spec) < 0 && array < mp_spool_count_arrays(spool); array++) {
      MP_HOST_SCRATCH char *name = mp_spool_describe_array(spool, array).name;
      if (strcmp(name, spec->name) == 0)
        mp_fail(MP_BAD_INPUT,
                "%s: %s changes its number of components between steps; put {step} in the name",
                spool->label, strrchr(name, '/') + 1);
    }
}

void mp_vtkhdf_add_step(const mp_array_file *file, const mp_vtkhdf_header *header,
                        const mp_output_options *output, mp_atomic_batch *pending_files) {
  refuse_new_widths(output->spool, file);
  json_t *partitions = json_array();
  for (int at = 0; at < header->partitions; at++)
    json_array_append_new(partitions, json_pack("[III]", (json_int_t)header->points[at],
                                                (json_int_t)header->cells[at],
                                                (json_int_t)header->corners[at]));
  json_object_set_new(
      mp_spool_add(output->spool, file, mp_spool_time_of(output->spool, header->schema)),
      "partitions", partitions);
  if (mp_spool_is_at_last(output->spool) && mp_agree())
    write_series(*header, output, pending_files);
}
