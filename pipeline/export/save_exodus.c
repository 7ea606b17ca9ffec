#include "pipeline/export/exodus_writer.h"

#include "kernels/base/host.h"
#include "pipeline/export/losses.h"
#include "pipeline/export/user_numbers.h"
#include "pipeline/files/output_options.h"
#include "pipeline/files/stored_rows.h"
#include "pipeline/parallel/comm.h"

#include <float.h>
#include <stdlib.h>

static void choose_integers(mp_exodus_writer *writer, const mp_user_numbers numbers[2]) {
  int64_t largest_id = 0,
          largest_count = MP_MAX(writer->model.mesh->verts.own.total, writer->groups.total);
  for (int at = 0; at < writer->model.set_count; at++) {
    largest_id = MP_MAX(largest_id, writer->model.sets[at]->id);
    largest_count = MP_MAX(largest_count, writer->side_sets[at].total);
  }
  writer->id_type = mp_index_type_for(largest_id);
  writer->place_type = mp_index_type_for(largest_count);
  writer->number_type = mp_index_type_for(MP_MAX(numbers[0].largest, numbers[1].largest));
}

typedef struct {
  const double *points;
  int axis;
} coordinates;

static void make_coordinates(const void *context, int64_t first, int64_t count, void *out) {
  const coordinates c = *(const coordinates *)context;
  for (int64_t row = 0; row < count; row++)
    mp_exodus_store_real(out, row, c.points[3 * (first + row) + c.axis]);
}

static void put_nodes(mp_exodus_writer *writer) {
  static const char *const names[] = {"x", "y", "z"};
  mp_netcdf_plan *plan = &writer->plan;
  const mp_distribution *own = &writer->model.mesh->verts.own;
  mp_exodus_put_names(writer, "coor_names", mp_plan_add_dimension(plan, "num_dim", writer->axes),
                      names);
  writer->nodes = mp_plan_add_dimension(plan, "num_nodes", own->total);
  for (int axis = 0; axis < writer->axes; axis++)
    mp_exodus_put_array(writer,
                        mp_plan_add_variable(plan, MP_EXODUS_NAME("coord%c", 'x' + axis),
                                             MP_FLOAT64, writer->nodes, MP_NO_DIMENSION),
                        own->count, 1, make_coordinates,
                        MP_CONTEXT((coordinates){writer->model.points, axis}));
}

typedef struct {
  const int64_t *numbers;
  const mp_lid *rows; // NULL for all in turn.
  mp_number_type type;
} number_map;

static void make_numbers(const void *context, int64_t first, int64_t count, void *out) {
  const number_map map = *(const number_map *)context;
  for (int64_t row = first; row < first + count; row++)
    mp_exodus_store_integer(out, row - first, map.type,
                            map.numbers[map.rows ? map.rows[row] : row]);
}

static void put_node_numbers(mp_exodus_writer *writer, const mp_user_numbers *given) {
  writer->holds_field[given->field] = true;
  mp_exodus_put_array(writer,
                      mp_plan_add_variable(&writer->plan, "node_num_map", writer->number_type,
                                           writer->nodes, MP_NO_DIMENSION),
                      writer->model.mesh->verts.own.count, 1, make_numbers,
                      MP_CONTEXT((number_map){given->numbers, NULL, writer->number_type}));
}

// One variable, with a section for each block.
static void put_element_numbers(mp_exodus_writer *writer, const mp_user_numbers *given, int rows) {
  writer->holds_field[given->field] = true;
  mp_planned_variable *map = mp_plan_add_variable(&writer->plan, "elem_num_map",
                                                  writer->number_type, rows, MP_NO_DIMENSION);
  for (int at = 0; at < writer->groups.count; at++) {
    const mp_row_list *cells = &writer->groups.groups[at].cells;
    mp_exodus_put_array(writer, map, cells->count, 1, make_numbers,
                        MP_CONTEXT((number_map){given->numbers, cells->rows, writer->number_type}));
  }
  map->section = writer->first_number_section = writer->file.count - writer->groups.count;
}

static bool lay_out(const char *path, const void *context, int64_t *addresses) {
  const mp_exodus_writer *writer = context;
  if (!mp_plan_add_record(path, &writer->plan, 0, addresses, writer->file.count))
    return false;
  const int first = writer->first_number_section;
  for (int at = 1; first != MP_NO_SECTION && at < writer->groups.count; at++)
    addresses[first + at] = addresses[first] + writer->groups.groups[at].start *
                                                   (int64_t)mp_number_bytes(writer->number_type);
  return true;
}

static void put_header(mp_exodus_writer *writer) {
  enum { WIDE_NUMBERS = 0x400, WIDE_IDS = 0x800, WIDE_PLACES = 0x1000 };
  mp_netcdf_plan *plan = &writer->plan;
  const struct {
    const char *name;
    mp_number_type type;
    double number;
  } attributes[] = {
      {"api_version", MP_FLOAT32, 8.03},
      {"version", MP_FLOAT32, 8.03},
      {"floating_point_word_size", MP_INT32, sizeof(double)},
      {"file_size", MP_INT32, 1}, // Each axis and each nodal variable is an array of its own.
      {"maximum_name_length", MP_INT32, (double)plan->dimensions[writer->name_bytes].length - 1},
      {"int64_status", MP_INT32,
       (writer->number_type == MP_INT64 ? WIDE_NUMBERS : 0) |
           (writer->id_type == MP_INT64 ? WIDE_IDS : 0) |
           (writer->place_type == MP_INT64 ? WIDE_PLACES : 0)},
  };
  for (int at = 0; at < MP_COUNT_OF(attributes); at++)
    mp_plan_add_attribute(plan, (mp_planned_attribute){MP_WHOLE_FILE, attributes[at].name, NULL,
                                                       attributes[at].type, attributes[at].number});
  mp_plan_add_attribute(
      plan, (mp_planned_attribute){MP_WHOLE_FILE, "title", .text = mp_text_copy("meshpipe")});
}

static void put_mesh(mp_exodus_writer *writer) {
  mp_netcdf_plan *plan = &writer->plan;
  const mp_user_numbers of_nodes = mp_model_user_numbers(&writer->model, MP_ON_POINTS);
  const mp_user_numbers numbers[] = {of_nodes, mp_model_user_numbers(&writer->model, MP_ON_CELLS)};
  if (!mp_agree())
    return;
  choose_integers(writer, numbers);
  // Tools that add QA or information records look for the first three.
  mp_plan_add_dimension(plan, "len_string", 33);
  mp_plan_add_dimension(plan, "len_line", 81);
  mp_plan_add_dimension(plan, "four", 4);
  writer->name_bytes = mp_plan_add_dimension(plan, "len_name", 33); // Longer names widen it.
  writer->steps = mp_plan_add_dimension(plan, "time_step", 0);
  put_nodes(writer);
  if (numbers[MP_ON_POINTS].field >= 0)
    put_node_numbers(writer, &numbers[MP_ON_POINTS]);
  if (writer->groups.total > 0) {
    const int rows = mp_plan_add_dimension(plan, "num_elem", writer->groups.total);
    if (numbers[MP_ON_CELLS].field >= 0)
      put_element_numbers(writer, &numbers[MP_ON_CELLS], rows);
  }
  mp_exodus_put_blocks(writer);
  mp_exodus_put_sets(writer);
  mp_exodus_put_fields(writer);
  put_header(writer);
}

static void free_writer(mp_exodus_writer *writer) {
  for (int at = 0; at < writer->groups.count; at++)
    free(writer->blocks[at].spelling);
  free(writer->blocks);
  free(writer->side_sets);
  free(writer->holds_field);
  free(writer->holds_global_field);
  mp_plan_free(&writer->plan);
  mp_model_free(&writer->model);
}

void mp_mesh_save_exodus(const mp_mesh *mesh, const mp_output_options *output,
                         mp_atomic_batch *pending_files) {
  const mp_schema *schema = &mesh->schema;
  mp_exodus_writer writer = {mp_model_create(mesh, mp_exodus_format.name),
                             .side_sets = MP_HOST_NEW(mp_side_set, schema->set_count),
                             .holds_field = MP_HOST_NEW(bool, schema->field_count),
                             .holds_global_field = MP_HOST_NEW(bool, schema->global_field_count),
                             .spool = output->spool,
                             .plan.label = output->path,
                             .first_number_section = MP_NO_SECTION};
  if (mesh->verts.own.total == 0)
    mp_fail(MP_BAD_INPUT, "an Exodus file cannot hold a mesh with no points; write .hdf instead");
  if (mp_agree())
    mp_exodus_choose_blocks(&writer);
  put_mesh(&writer);
  mp_model_warn_of_losses(&writer.model,
                          &(mp_holdings){.sets = {true, true, true, true},
                                         .set_ids = true,
                                         .integer_bits = DBL_MANT_DIG,
                                         .time = true,
                                         .fields = writer.holds_field,
                                         .global_fields = writer.holds_global_field});
  if (output->spool)
    mp_exodus_add_step(&writer, lay_out, pending_files);
  else
    mp_record_file_write(&writer.file, output->path, lay_out, &writer, pending_files);
  free_writer(&writer);
}
