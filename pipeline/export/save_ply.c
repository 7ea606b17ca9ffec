#include "io/text/decimal.h"
#include "kernels/base/host.h"
#include "pipeline/export/faces.h"
#include "pipeline/export/losses.h"
#include "pipeline/export/ply_properties.h"
#include "pipeline/files/output_options.h"
#include "pipeline/parallel/comm.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  const mp_model *model;
  bool is_text;
  mp_ply_layout layout;
  // Only for faces.
  const mp_lid *cells;
  int shortest, longest;
  size_t length_bytes;
} element;

// In text, a blank follows each value.
static inline char *put_integer(const element *e, char *out, int64_t value, size_t bytes) {
  if (e->is_text)
    return stpcpy(mp_print_integer(out, value), " ");
  return bytes == 4   ? mempcpy(out, &value, 4)
         : bytes == 2 ? mempcpy(out, &value, 2)
                      : mempcpy(out, &value, 1);
}

static inline char *put_value(const element *e, char *out, mp_number_type type, double value) {
  if (!mp_number_is_real(type))
    return put_integer(e, out, (int64_t)value, mp_number_bytes(type));
  if (type == MP_FLOAT64)
    return e->is_text ? stpcpy(mp_print_real(out, value), " ") : mempcpy(out, &value, sizeof value);
  const float narrow = (float)value;
  return e->is_text ? stpcpy(mp_print_float(out, narrow), " ")
                    : mempcpy(out, &narrow, sizeof narrow);
}

static uint32_t mark_of(const mp_model *model, const mp_set *set, int64_t row) {
  const uint32_t sides = set->kind == MP_NODE_SET
                             ? mp_sides_in_set(&model->node_sets, row, set->slot)
                             : mp_class_sides_in(mp_class_of_cell(model, row), set);
  return set->kind == MP_FACET_SET ? sides : sides != 0;
}

// The properties come last in a record, so in text this ends the line.
static inline char *put_properties(const element *e, int64_t row, char *out) {
  for (int at = 0; at < e->layout.count; at++) {
    const mp_ply_column *column = &e->layout.columns[at];
    out = put_value(e, out, column->type,
                    column->set ? mark_of(e->model, column->set, row)
                                : mp_field_value(&column->field, row, column->component));
  }
  if (e->is_text)
    out[-1] = '\n';
  return out;
}

static char *make_vertex(const void *vertices, int64_t row, char *out) {
  return put_properties(vertices, row, out);
}

static char *make_face(const void *faces, int64_t row, char *out) {
  const element *e = faces;
  const mp_lid cell = e->cells[row], *verts = mp_cell_verts(&e->model->cells, cell);
  const int length = mp_ragged_length(&e->model->cells.layout, cell);
  out = put_integer(e, out, length, e->length_bytes);
  for (int corner = 0; corner < length; corner++)
    out = put_integer(e, out, mp_row_id(&e->model->verts, verts[corner]), sizeof(int32_t));
  return put_properties(e, cell, out);
}

static void make_vertices(const void *vertices, int64_t first, int64_t count, void *out) {
  for (int64_t row = first; row < first + count; row++)
    out = make_vertex(vertices, row, out);
}

static void make_faces(const void *faces, int64_t first, int64_t count, void *out) {
  for (int64_t row = first; row < first + count; row++)
    out = make_face(faces, row, out);
}

// Exact in a binary file, if all lists are equally long.
static size_t most_record_bytes(const element *e) {
  if (e->is_text)
    return (size_t)(e->layout.count + e->longest + 2) * (MP_DECIMAL_BYTES + 1);
  size_t bytes = e->length_bytes + (size_t)e->longest * sizeof(int32_t);
  for (int at = 0; at < e->layout.count; at++)
    bytes += mp_number_bytes(e->layout.columns[at].type);
  return bytes;
}

static void add_element(mp_record_file *file, const element *e, int64_t rows,
                        mp_row_maker *make_one, mp_record_maker *make_many) {
  if (e->is_text || e->shortest != e->longest)
    mp_record_file_add_rows(file, rows, most_record_bytes(e), make_one, MP_CONTEXT(*e));
  else
    mp_record_file_add_records(file, rows, most_record_bytes(e), make_many, MP_CONTEXT(*e));
}

static int64_t key_of_faces(const mp_model *model, const mp_cell_class *class,
                            const void *context) {
  (void)model, (void)context;
  return mp_class_is_face(class) ? 0 : MP_NO_GROUP;
}

static element faces_of(const mp_model *model, bool is_text, const mp_lid *cells) {
  element faces = {model, is_text, .cells = cells, .shortest = INT32_MAX};
  for (int at = 0; at < model->class_count; at++)
    if (mp_class_is_face(&model->classes[at])) {
      faces.shortest = MP_MIN(faces.shortest, model->classes[at].length);
      faces.longest = MP_MAX(faces.longest, model->classes[at].length);
    }
  faces.length_bytes = faces.longest > UINT8_MAX ? sizeof(int32_t) : 1;
  return faces;
}

static void write_model(mp_model *model, mp_row_list cells, const mp_output_options *output,
                        mp_atomic_batch *pending_files) {
  const mp_distribution *points = &model->mesh->verts.own;
  MP_HOST_SCRATCH bool *holds_field = MP_HOST_NEW(bool, model->mesh->schema.field_count),
                       *holds_set = MP_HOST_NEW(bool, model->set_count);
  element vertices = {model, .is_text = output->ascii};
  element faces = faces_of(model, output->ascii, cells.rows);
  mp_record_file file = {0};
  mp_record_file_print(&file, "ply\nformat %s 1.0\nelement vertex %" PRId64 "\n",
                       output->ascii ? "ascii" : "binary_little_endian", points->total);
  vertices.layout = mp_ply_declare_properties(model, MP_ON_POINTS, &file, holds_field, holds_set);
  mp_record_file_print(&file, "element face %" PRId64 "\nproperty list %s %s vertex_indices\n",
                       cells.total, faces.length_bytes == 1 ? "uchar" : "int",
                       points->total > INT32_MAX ? "uint" : "int");
  faces.layout = mp_ply_declare_properties(model, MP_ON_CELLS, &file, holds_field, holds_set);
  mp_record_file_print(&file, "end_header\n");
  mp_model_warn_of_losses(model, &(mp_holdings){.set_ids = true,
                                                .boundary_types = true,
                                                .fields = holds_field,
                                                .some_sets = holds_set});
  add_element(&file, &vertices, points->count, make_vertex, make_vertices);
  add_element(&file, &faces, cells.count, make_face, make_faces);
  mp_record_file_write(&file, output->path, NULL, NULL, pending_files);
  free(vertices.layout.columns);
  free(faces.layout.columns);
}

void mp_mesh_save_ply(const mp_mesh *mesh, const mp_output_options *output,
                      mp_atomic_batch *pending_files) {
  if (mesh->verts.own.total > UINT32_MAX)
    mp_fail(MP_BAD_INPUT,
            "a PLY file cannot number %" PRId64 " points; write .hdf or .xdmf instead",
            mesh->verts.own.total);
  if (!mp_require_surface(mesh, "PLY"))
    return;
  mp_model model = mp_model_create(mesh, "PLY");
  const mp_cell_groups groups = mp_model_group_cells(&model, key_of_faces, NULL);
  mp_model_check_left_cells(&model, &groups, false);
  if (mp_agree())
    write_model(&model, groups.count > 0 ? groups.groups->cells : (mp_row_list){0}, output,
                pending_files);
  mp_model_free(&model);
}
