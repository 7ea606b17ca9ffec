// Version 3.3 is written: later libraries read it, and it is the first with 64-bit integer fields.
// Integers get 32 bits where they fit, as many builds of MED's library have no larger ones.
#include "pipeline/export/med_writer.h"

#include "kernels/base/host.h"
#include "pipeline/export/losses.h"
#include "pipeline/export/spelling.h"
#include "pipeline/export/user_numbers.h"
#include "pipeline/files/output_options.h"
#include "pipeline/files/stored_rows.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/parallel/comm.h"

// What the rows of nodes or cells have beside their coordinates or connectivity.
typedef struct {
  mp_med_families families;
  mp_user_numbers numbers;
} row_labels;

// One run of an array, for the listed rows or, with NULL, for all.
typedef struct {
  const mp_model *model;
  const mp_lid *rows;
  int place, bytes; // The axis or node, and the size of an integer.
  const int64_t *numbers;
  mp_med_families families;
} array_run;

const mp_med_type *mp_med_type_of(const mp_cell_class *class) {
  for (const mp_med_type *type = mp_med_types; type < mp_med_types + MP_MED_TYPES; type++)
    if ((int)type->type == class->type)
      return type;
  return NULL;
}

static int64_t key_of_type(const mp_model *model, const mp_cell_class *class, const void *context) {
  (void)model, (void)context;
  const mp_med_type *type = mp_med_type_of(class);
  return type ? type->code : -1;
}

static void make_coordinates(const void *context, int64_t first, int64_t count, void *out) {
  const array_run *run = context;
  const double *points = run->model->points + 3 * first + run->place;
  for (int64_t at = 0; at < count; at++)
    ((double *)out)[at] = points[3 * at];
}

static void make_nodes(const void *context, int64_t first, int64_t count, void *out) {
  const array_run run = *(const array_run *)context;
  const mp_model model = *run.model; // Copies, which the stores cannot alias.
  for (int64_t at = 0; at < count; at++)
    mp_store_bits(out, at, run.bytes,
                  (uint64_t)mp_model_node(&model, run.rows[first + at], run.place) + 1);
}

static void make_numbers(const void *context, int64_t first, int64_t count, void *out) {
  const array_run *run = context;
  for (int64_t at = 0; at < count; at++)
    mp_store_bits(out, at, run->bytes,
                  (uint64_t)run->numbers[run->rows ? run->rows[first + at] : first + at]);
}

static void make_families(const void *context, int64_t first, int64_t count, void *out) {
  const array_run *run = context;
  const mp_med_families families = run->families;
  for (int64_t at = 0; at < count; at++)
    ((int32_t *)out)[at] =
        families.numbers[families.row_to_key[run->rows ? run->rows[first + at] : first + at]];
}

static void add_array(mp_med_file *file, const char *parent, const char *name, mp_number_type type,
                      int64_t rows, int runs) {
  mp_med_add_array(file, parent, name, type, rows, runs);
  mp_med_set_integer(file, "CGT", 1);
  mp_med_set_integer(file, "NBR", rows);
}

static void add_run(mp_med_file *file, int64_t rows, mp_number_type type, mp_record_maker *make,
                    array_run run) {
  run.bytes = (int)mp_number_bytes(type);
  mp_record_file_add_records(&file->records, rows, (size_t)run.bytes, make, MP_CONTEXT(run));
}

static const char *add_entity(mp_med_file *file, const char *parent, const char *name) {
  const char *path = mp_med_add_group(file, parent, name);
  mp_med_set_integer(file, "CGS", 1);
  mp_med_set_integer(file, "CGT", 1);
  mp_med_set_text(file, "PFL", MP_MED_NO_PROFILE);
  return path;
}

static void add_labels(mp_med_file *file, const char *entity, const mp_row_list *list,
                       const row_labels *labels) {
  const array_run run = {
      .rows = list->rows, .numbers = labels->numbers.numbers, .families = labels->families};
  if (labels->families.numbers) {
    add_array(file, entity, "FAM", MP_INT32, list->total, 1);
    add_run(file, list->count, MP_INT32, make_families, run);
  }
  if (labels->numbers.field >= 0) {
    const mp_number_type type = mp_index_type_for(labels->numbers.largest);
    add_array(file, entity, "NUM", type, list->total, 1);
    add_run(file, list->count, type, make_numbers, run);
  }
}

static void add_nodes(mp_med_writer *w, const char *step, int axes, const row_labels *labels) {
  const mp_distribution *own = &w->model.mesh->verts.own;
  const char *entity = add_entity(&w->file, step, "NOE");
  add_array(&w->file, entity, "COO", MP_FLOAT64, own->total, axes);
  for (int axis = 0; axis < axes; axis++)
    add_run(&w->file, own->count, MP_FLOAT64, make_coordinates,
            (array_run){&w->model, .place = axis});
  add_labels(&w->file, entity, &(mp_row_list){own->total, .count = own->count}, labels);
}

static void add_connectivity(mp_med_writer *w, const char *entity, const mp_row_list *cells,
                             const mp_med_type *type) {
  const mp_number_type integers = mp_index_type_for(w->model.mesh->verts.own.total);
  add_array(&w->file, entity, "NOD", integers, cells->total, type->nodes);
  for (int stored = 0; stored < type->nodes; stored++) {
    int node = 0;
    while (type->order[node] != stored)
      node++;
    add_run(&w->file, cells->count, integers, make_nodes,
            (array_run){&w->model, cells->rows, .place = node});
  }
}

// NOD has the polygons' nodes end to end, and INN where each begins and the last ends, from 1.
static void add_polygons(mp_med_writer *w, const char *entity, const mp_row_list *cells) {
  mp_model *model = &w->model;
  int64_t corners = 0;
  for (mp_lid at = 0; at < cells->count; at++)
    corners += mp_ragged_length(&model->cells.layout, cells->rows[at]);
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(corners);
  int64_t *nodes = MP_MODEL_NEW(model, int64_t, corners);
  int64_t *offsets = MP_MODEL_NEW(model, int64_t, cells->count + 1);
  if (mp_failed())
    return;
  offsets[0] = starts[mp_rank()] + 1;
  for (int64_t at = 0, corner = 0; at < cells->count; at++) {
    const int length = mp_ragged_length(&model->cells.layout, cells->rows[at]);
    offsets[at + 1] = offsets[at] + length;
    for (int node = 0; node < length; node++)
      nodes[corner++] = mp_model_node(model, cells->rows[at], node) + 1;
  }
  const int64_t total = starts[mp_ranks()];
  const mp_number_type type = mp_index_type_for(MP_MAX(total + 1, model->mesh->verts.own.total));
  add_array(&w->file, entity, "NOD", type, total, 1);
  add_run(&w->file, corners, type, make_numbers, (array_run){.numbers = nodes});
  add_array(&w->file, entity, "INN", type, cells->total + 1, 1);
  add_run(&w->file, cells->count + (mp_rank() == mp_ranks() - 1), type, make_numbers,
          (array_run){.numbers = offsets});
}

static void add_cells(mp_med_writer *w, const char *step, const row_labels *labels) {
  const char *parent = mp_med_add_group(&w->file, step, "MAI");
  mp_med_set_integer(&w->file, "CGT", 1);
  for (int at = 0; at < w->groups.count; at++) {
    const mp_cell_group *group = &w->groups.groups[at];
    const mp_med_type *type = mp_med_type_of(group->class);
    const char *entity = add_entity(&w->file, parent, type->name);
    mp_med_set_integer(&w->file, "GEO", type->code);
    if (type->nodes == 0)
      add_polygons(w, entity, &group->cells);
    else
      add_connectivity(w, entity, &group->cells, type);
    add_labels(&w->file, entity, &group->cells, labels);
  }
}

static void set_no_step(mp_med_file *file, const char *number, const char *iteration) {
  mp_med_set_integer(file, number, MP_MED_NO_STEP);
  mp_med_set_integer(file, iteration, MP_MED_NO_STEP);
}

// Returns the path of its one step.
static const char *add_mesh(mp_med_writer *w, int axes) {
  mp_med_file *file = &w->file;
  mp_med_add_group(file, "", "INFOS_GENERALES");
  mp_med_set_integer(file, "MAJ", 3);
  mp_med_set_integer(file, "MIN", 3);
  mp_med_set_integer(file, "REL", 0);
  const char *mesh = mp_med_add_group(file, mp_med_add_group(file, "", "ENS_MAA"), w->name);
  mp_med_set_integer(file, "DIM", MP_MAX(w->model.dimension, 0));
  mp_med_set_integer(file, "ESP", axes);
  mp_med_set_integer(file, "REP", 0); // Cartesian.
  mp_med_set_integer(file, "TYP", 0); // Unstructured.
  mp_med_set_integer(file, "SRT", 0); // Steps are sorted by number first.
  MP_HOST_SCRATCH char *names = mp_format("%-16s%-16s%-*s", "X", "Y", axes == 3 ? 16 : 0,
                                          axes == 3 ? "Z" : ""),
                       *units = mp_format("%*s", 16 * axes, "");
  mp_med_set_text(file, "NOM", names);
  mp_med_set_text(file, "UNI", units);
  mp_med_set_text(file, "UNT", "");
  mp_med_set_text(file, "DES", "Written by meshpipe");
  set_no_step(file, "NXT", "NXI");
  const char *step = mp_med_add_step(file, mesh, MP_MED_NO_STEP, 0);
  mp_med_set_integer(file, "CGT", 1);
  set_no_step(file, "NXT", "NXI");
  set_no_step(file, "PVT", "PVI");
  return step;
}

static int count_axes(const mp_model *model) {
  if (!model->mesh->schema.has_two_coordinates || model->dimension == 3)
    return 3;
  const mp_box box = mp_mesh_box(model->mesh);
  return box.low.z == 0 && box.high.z == 0 ? 2 : 3;
}

static void add_objects(mp_med_writer *w) {
  const mp_schema *schema = &w->model.mesh->schema;
  MP_HOST_SCRATCH bool *is_held = MP_HOST_NEW(bool, schema->field_count);
  mp_med_families families[2] = {{0}};
  mp_med_add_families(w, families);
  row_labels labels[2];
  for (mp_association on = MP_ON_POINTS; on <= MP_ON_CELLS; on++) {
    labels[on] = (row_labels){families[on], mp_model_user_numbers(&w->model, on)};
    if (labels[on].numbers.field >= 0)
      is_held[labels[on].numbers.field] = true;
  }
  const int axes = count_axes(&w->model);
  const char *step = add_mesh(w, axes);
  add_nodes(w, step, axes, &labels[MP_ON_POINTS]);
  add_cells(w, step, &labels[MP_ON_CELLS]);
  const bool has_fields = mp_med_add_fields(w, is_held);
  mp_model_warn_of_losses(&w->model, &(mp_holdings){{true, true, true, true},
                                                    .set_ids = true,
                                                    .boundary_types = true,
                                                    .integer_bits = 63,
                                                    .time = has_fields,
                                                    .fields = is_held});
}

void mp_mesh_save_med(const mp_mesh *mesh, const mp_output_options *output,
                      mp_atomic_batch *pending_files) {
  mp_name_space space = {"MED", MP_MED_NAME_BYTES, .forbidden = "/"};
  const char *name = mesh->schema.name;
  const bool is_named = name && name[0] && strcmp(name, ".") != 0;
  mp_med_writer w = {mp_model_create(mesh, "MED"), .file.path = output->path};
  w.name = mp_name_space_spell(&space, is_named ? name : "mesh", "mesh");
  w.groups = mp_model_group_cells(&w.model, key_of_type, NULL);
  mp_model_check_left_cells(&w.model, &w.groups, false);
  if (mp_agree()) {
    add_objects(&w);
    mp_med_file_write(&w.file, pending_files);
  }
  mp_model_free(&w.model);
  mp_name_space_free(&space);
}
