#include "pipeline/restart/checkpoint.h"

#include "io/hdf5/dataset.h"
#include "io/source/column.h"
#include "io/source/sets.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/array_file.h"
#include "pipeline/files/load.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/parallel/comm.h"

enum { MAX_HEADER_BYTES = 1 << 30 };

static json_int_t checksum_of(mp_gid first, int64_t rows, const mp_field *shape,
                              const void *values) {
  return (json_int_t)mp_comm_reduce(
      MP_OP_SUM, mp_checksum_rows(first, rows, values, shape->type, shape->components, 0));
}

typedef struct {
  mp_array_file file;
  json_t *arrays;
} checkpoint_writer;

static void add_array(checkpoint_writer *w, int64_t rows, mp_field shape, const void *values) {
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(rows);
  const int array = mp_array_file_declare(
      &w->file, (mp_array_spec){mp_format("/array%d", w->file.array_count), NULL, shape.type, 0,
                                .components = shape.components});
  mp_array_file_append(&w->file, starts[mp_ranks()],
                       (mp_array_run){array, starts[mp_rank()], rows, values, .is_owned = false});
  json_array_append_new(
      w->arrays,
      json_pack("{sIsisisisososbsbsbsisI}", "rows", (json_int_t)starts[mp_ranks()], "type",
                shape.type, "components", shape.components, "center", shape.association, "name",
                mp_bytes_of_text(shape.name), "role", mp_bytes_of_text(shape.role), "holds_origins",
                shape.is_original_ids, "holds_tracers", shape.is_tracer, "is_symmetric_tensor",
                shape.is_symmetric_tensor, "rule", shape.rule, "checksum",
                checksum_of(starts[mp_rank()], rows, &shape, values)));
}

static bool write_header(hid_t file, const void *text) {
  const uint64_t stamp[2] = {MP_CHECKPOINT_FORMAT, mp_hash_text(0, text)};
  return mp_h5_write_small(file, "meshpipe_checkpoint", 2, 1, H5T_NATIVE_UINT64, stamp) &&
         mp_h5_write_small(file, "header", (int64_t)strlen(text), 1, H5T_NATIVE_UINT8, text);
}

// A transform moves the periodic sides. Their number, and whether they turn, stay as the job says.
enum { PERIODIC_REALS = 6 + 5 * MP_MAX_PERIODIC_MAPS };

static void list_reals(mp_periodicity *periodicity, double *reals[PERIODIC_REALS]) {
  mp_vec *vecs[2 + MP_MAX_PERIODIC_MAPS] = {&periodicity->axis, &periodicity->center};
  for (int at = 0; at < MP_MAX_PERIODIC_MAPS; at++) {
    vecs[2 + at] = &periodicity->maps[at].shift;
    *reals++ = &periodicity->maps[at].cosine;
    *reals++ = &periodicity->maps[at].sine;
  }
  for (int at = 0; at < MP_COUNT_OF(vecs); at++) {
    *reals++ = &vecs[at]->x;
    *reals++ = &vecs[at]->y;
    *reals++ = &vecs[at]->z;
  }
}

static json_t *periodicity_as_json(mp_periodicity periodicity) {
  double *reals[PERIODIC_REALS];
  list_reals(&periodicity, reals);
  json_t *list = json_array();
  for (int at = 0; periodicity.count > 0 && at < PERIODIC_REALS; at++)
    json_array_append_new(list, json_real(*reals[at]));
  return list;
}

static void read_periodicity(const json_t *list, mp_periodicity *periodicity) {
  double *reals[PERIODIC_REALS];
  list_reals(periodicity, reals);
  for (size_t at = 0; at < MP_MIN(json_array_size(list), PERIODIC_REALS); at++)
    *reals[at] = json_number_value(json_array_get(list, at));
}

enum { POINTS, TYPES, LENGTHS, CORNERS, FIRST_FIELD };

bool mp_checkpoint_write(const char *path, json_t *header, const mp_mesh *mesh,
                         const mp_restart_arrays *stage_arrays) {
  const mp_cells *cells = &mesh->cells;
  const mp_lid verts = mesh->verts.own.count;
  MP_SCRATCH int32_t *lengths = mp_ragged_lengths(&cells->layout);
  MP_SCRATCH mp_gid *corners =
      mp_index_map_to_global(&mesh->verts, cells->corner_to_vert, cells->layout.items);
  checkpoint_writer w = {.arrays = json_array()};
  add_array(&w, verts, (mp_field){.type = MP_FLOAT64, .components = 3}, mesh->points);
  add_array(&w, cells->layout.rows, (mp_field){.type = MP_UINT8, .components = 1}, cells->types);
  add_array(&w, cells->layout.rows, (mp_field){.type = MP_INT32, .components = 1}, lengths);
  add_array(&w, cells->layout.items, (mp_field){.type = MP_INT64, .components = 1}, corners);
  for (int at = 0; at < mesh->schema.field_count; at++)
    add_array(&w, mp_mesh_rows(mesh, mesh->schema.fields[at].association)->count,
              mesh->schema.fields[at], mesh->field_values[at]);
  for (int at = 0; at < stage_arrays->count; at++) {
    const size_t bytes = stage_arrays->arrays[at].row_bytes;
    const mp_number_type word = bytes % 8 == 0 ? MP_FLOAT64 : bytes % 4 == 0 ? MP_UINT32 : MP_UINT8;
    add_array(&w, stage_arrays->arrays[at].rows,
              (mp_field){.type = word, .components = (int)(bytes / mp_number_bytes(word))},
              stage_arrays->arrays[at].values);
  }
  json_t *sets = json_array();
  for (int at = 0; at < mesh->schema.set_count; at++)
    json_array_append_new(sets, mp_set_as_json(&mesh->schema.sets[at]));
  json_object_set_new(header, "sets", sets);
  json_object_set_new(header, "periodicity", periodicity_as_json(mesh->schema.periodicity));
  mp_json_set_count(header, "point_type", mesh->schema.point_type);
  json_object_set_new(header, "arrays", w.arrays);

  MP_HOST_SCRATCH char *text = json_dumps(header, JSON_COMPACT);
  if (!text)
    mp_fail(MP_RUN_FAILED, "%s: out of host memory for the checkpoint", path);
  mp_atomic_batch pending_files = {0};
  mp_array_file_write(&w.file,
                      (mp_file_spec){.write_rest = write_header, .context = text, .label = path}, 0,
                      &pending_files);
  // A resumed run will not repeat the writes of earlier stages, so their files become final now.
  mp_atomic_batch_commit(&pending_files);
  mp_atomic_files_settle();
  mp_array_file_free(&w.file);
  return mp_agree();
}

// Replaces whatever was wrong with the file by one message that names it and the remedy.
static void refuse_as_damaged(const char *path) {
  if (mp_current->failure.status == MP_RUN_FAILED)
    return;
  mp_forget_failure();
  mp_fail(MP_BAD_INPUT, "%s: the checkpoint is damaged; remove it to start afresh", path);
}

static void *read_whole(hid_t file, const char *name, mp_number_type type, int64_t min_rows,
                        int64_t max_rows) {
  mp_dataset_pool pool = {0};
  const mp_dataset *dataset = mp_h5_dataset_open(&pool, file, name);
  const bool fits =
      dataset && dataset->components == 1 && dataset->rows >= min_rows && dataset->rows <= max_rows;
  void *values = fits ? mp_host_alloc((size_t)dataset->rows + 1, mp_number_bytes(type)) : NULL;
  if (fits)
    mp_dataset_read(dataset, 0, dataset->rows, type, values);
  mp_dataset_pool_free(&pool);
  return values;
}

static char *read_header_text(const char *path) {
  MP_H5_SCRATCH const hid_t file = mp_h5_open(path);
  MP_HOST_SCRATCH uint64_t *stamp = read_whole(file, "meshpipe_checkpoint", MP_UINT64, 2, 2);
  char *text = read_whole(file, "header", MP_UINT8, 2, MAX_HEADER_BYTES);
  if (stamp && stamp[0] > MP_CHECKPOINT_FORMAT)
    mp_fail(MP_BAD_INPUT,
            "%s: a later meshpipe wrote this checkpoint; resume it with that one, or "
            "remove it to start afresh",
            path);
  else if (mp_failed() || !stamp || !text || stamp[0] < 1 || stamp[1] != mp_hash_text(0, text))
    refuse_as_damaged(path);
  return text;
}

json_t *mp_checkpoint_read_header(const char *path) {
  MP_HOST_SCRATCH char *read = mp_rank() == 0 && !mp_failed() ? read_header_text(path) : NULL;
  size_t bytes = read ? strlen(read) : 0;
  MP_HOST_SCRATCH char *text = mp_comm_broadcast_text(read, &bytes);
  return json_loads(text, 0, NULL);
}

static int64_t number_at(const json_t *header, size_t array, const char *key) {
  return mp_json_count(json_array_get(json_object_get(header, "arrays"), array), key);
}

static mp_field shape_of(const json_t *header, size_t array) {
  return (mp_field){.association = (mp_association)number_at(header, array, "center"),
                    .type = (mp_number_type)number_at(header, array, "type"),
                    .components = (int)number_at(header, array, "components")};
}

// The stage's arrays follow the fields, which are the only arrays with names.
static size_t first_stage_array(const json_t *header) {
  size_t at = FIRST_FIELD;
  while (
      json_is_array(json_object_get(json_array_get(json_object_get(header, "arrays"), at), "name")))
    at++;
  return at;
}

typedef struct {
  const char *path;
  hid_t file;
  const json_t *header;
} checkpoint_reader;

static void *read_array(const checkpoint_reader *r, size_t array, mp_gid first, int64_t rows) {
  const mp_field shape = shape_of(r->header, array);
  MP_HOST_SCRATCH char *name = mp_format("array%zu", array);
  mp_dataset_pool pool = {0};
  mp_segment whole = {mp_read_values, number_at(r->header, array, "rows"),
                      .dataset = mp_h5_dataset_open(&pool, r->file, name)};
  if (!whole.dataset || whole.dataset->rows != whole.rows ||
      whole.dataset->components != shape.components)
    refuse_as_damaged(r->path);
  void *values = mp_column_load(&(mp_column){shape.type, shape.components, whole.rows, &whole, 1},
                                first, rows);
  mp_dataset_pool_free(&pool);
  if (checksum_of(first, rows, &shape, values) != number_at(r->header, array, "checksum") ||
      mp_failed())
    refuse_as_damaged(r->path);
  return values;
}

static void read_cells(const checkpoint_reader *r, mp_mesh *mesh) {
  const mp_distribution *own = &mesh->own_cells;
  mesh->cells.types = read_array(r, TYPES, own->first, own->count);
  MP_SCRATCH int32_t *lengths = read_array(r, LENGTHS, own->first, own->count);
  mp_mesh_lay_out_cells(mesh, lengths);
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(mesh->cells.layout.items);
  MP_SCRATCH mp_gid *corners = read_array(r, CORNERS, starts[mp_rank()], mesh->cells.layout.items);
  mp_mesh_connect_cells(mesh, corners);
}

static void expect_mesh_bytes(const json_t *header) {
  double bytes = 0;
  for (size_t at = 0; at < first_stage_array(header); at++) {
    const mp_field shape = shape_of(header, at);
    bytes += (double)number_at(header, at, "rows") * (double)mp_field_row_bytes(&shape);
  }
  mp_progress_expect_bytes(bytes, mp_ranks());
}

bool mp_checkpoint_is_without_model(const json_t *header) {
  return header && !json_object_get(header, "sets");
}

static void read_model(const char *path, const json_t *header, mp_schema *schema) {
  const json_t *sets = json_object_get(header, "sets");
  read_periodicity(json_object_get(header, "periodicity"), &schema->periodicity);
  mp_schema_free_sets(schema);
  for (size_t at = 0; at < json_array_size(sets); at++) {
    mp_set set;
    if (mp_set_from_json(json_array_get(sets, at), &set))
      mp_schema_add_set(schema, set);
    else
      refuse_as_damaged(path);
  }
  if (sets)
    schema->point_type = (mp_number_type)mp_json_count(header, "point_type");
}

void mp_checkpoint_read(const char *path, const json_t *header, mp_mesh *mesh) {
  while (mesh->schema.field_count > 0)
    mp_mesh_remove_field(mesh, 0);
  const mp_schema schema = mesh->schema;
  mesh->schema = (mp_schema){0};
  mp_mesh_free(mesh);
  *mesh = (mp_mesh){.verts.own = mp_distribution_even(number_at(header, POINTS, "rows")),
                    .own_cells = mp_distribution_even(number_at(header, TYPES, "rows")),
                    .schema = schema};
  read_model(path, header, &mesh->schema);
  MP_H5_SCRATCH const hid_t file = mp_h5_open(path);
  const checkpoint_reader r = {path, file, header};
  expect_mesh_bytes(header);
  mesh->points = read_array(&r, POINTS, mesh->verts.own.first, mesh->verts.own.count);
  read_cells(&r, mesh);
  for (size_t at = FIRST_FIELD; at < first_stage_array(header); at++) {
    const json_t *entry = json_array_get(json_object_get(header, "arrays"), at);
    MP_HOST_SCRATCH char *name = mp_text_of_bytes(json_object_get(entry, "name"));
    MP_HOST_SCRATCH char *role = mp_text_of_bytes(json_object_get(entry, "role"));
    mp_field field = shape_of(header, at);
    const mp_distribution *own = mp_mesh_rows(mesh, field.association);
    field.name = name;
    field.role = role;
    field.is_original_ids = json_is_true(json_object_get(entry, "holds_origins"));
    field.is_tracer = json_is_true(json_object_get(entry, "holds_tracers"));
    field.is_symmetric_tensor = json_is_true(json_object_get(entry, "is_symmetric_tensor"));
    field.rule = (mp_field_rule)number_at(header, at, "rule");
    // Format 1 blended no colours, and so a decimation under way has not saved them.
    if (mp_checkpoint_is_without_model(header) && !mp_number_is_real(field.type) &&
        mp_rule_of(&field) == MP_RULE_BLEND)
      field.rule = MP_RULE_COPY;
    mp_mesh_add_field(mesh, field, read_array(&r, at, own->first, own->count));
  }
}

int64_t mp_checkpoint_stage_array_rows(const json_t *header, int array) {
  return number_at(header, first_stage_array(header) + (size_t)array, "rows");
}

void *mp_checkpoint_read_stage_array(const char *path, const json_t *header, int array,
                                     size_t row_bytes, mp_gid first, int64_t rows) {
  const size_t at = first_stage_array(header) + (size_t)array;
  const mp_field shape = shape_of(header, at);
  if (mp_field_row_bytes(&shape) != row_bytes) {
    refuse_as_damaged(path);
    return NULL;
  }
  MP_H5_SCRATCH const hid_t file = mp_h5_open(path);
  return read_array(&(checkpoint_reader){path, file, header}, at, first, rows);
}
