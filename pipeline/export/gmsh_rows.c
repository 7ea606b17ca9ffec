#include "pipeline/export/gmsh_rows.h"

#include "io/text/decimal.h"

#include <math.h>

// A number's size in a binary file, or TEXT. In text a blank follows it.
enum { TEXT = 0, INT = 4, SIZE = 8, REAL = 8 };

static inline char *store_integer(char *out, int64_t value, int bytes) {
  if (bytes == TEXT)
    return stpcpy(mp_print_integer(out, value), " ");
  return bytes == INT ? mempcpy(out, &(int32_t){(int32_t)value}, INT) : mempcpy(out, &value, SIZE);
}

static inline char *store_real(char *out, double value, bool is_text) {
  value = isnan(value) ? (double)NAN : value; // Without a sign.
  return is_text ? stpcpy(mp_print_real(out, value), " ") : mempcpy(out, &value, REAL);
}

static char *end_row(char *out, bool is_text) {
  if (is_text)
    out[-1] = '\n';
  return out;
}

static void put_integer(mp_gmsh_output *output, int64_t value, int bytes, char after) {
  char room[MP_DECIMAL_BYTES + 2];
  char *end = store_integer(room, value, output->is_text ? TEXT : bytes);
  if (output->is_text)
    end[-1] = after;
  mp_record_file_put(&output->file, room, (size_t)(end - room));
}

void mp_gmsh_put_int(mp_gmsh_output *output, int64_t value, char after) {
  put_integer(output, value, INT, after);
}

void mp_gmsh_put_size(mp_gmsh_output *output, int64_t value, char after) {
  put_integer(output, value, SIZE, after);
}

void mp_gmsh_put_point(mp_gmsh_output *output, mp_vec point) {
  char room[3 * (MP_DECIMAL_BYTES + 2)], *end = room;
  const double coordinates[] = {point.x, point.y, point.z};
  for (int axis = 0; axis < 3; axis++)
    end = store_real(end, coordinates[axis], output->is_text);
  mp_record_file_put(&output->file, room, (size_t)(end - room));
}

// Rows of some integers, and then some reals.
typedef struct {
  const mp_gmsh_output *output;
  mp_row_maker *make;
  int integers, integer_bytes, reals;
  const mp_gmsh_element_block *block;
  mp_stored_field field;
} table;

static void make_records(const void *context, int64_t first, int64_t count, void *out) {
  for (int64_t row = first; row < first + count; row++)
    out = ((const table *)context)->make(context, row, out);
}

static void add_table(mp_gmsh_output *output, table t) {
  const int64_t rows = t.block ? t.block->rows.count : output->layout.model->mesh->verts.own.count;
  t.output = output;
  t.integer_bytes = output->is_text ? TEXT : t.integer_bytes;
  if (output->is_text)
    mp_record_file_add_rows(&output->file, rows,
                            (size_t)(t.integers + t.reals) * (MP_DECIMAL_BYTES + 2), t.make,
                            MP_CONTEXT(t));
  else
    mp_record_file_add_records(&output->file, rows,
                               (size_t)(t.integers * t.integer_bytes) + (size_t)t.reals * REAL,
                               make_records, MP_CONTEXT(t));
}

static char *make_node(const void *context, int64_t row, char *out) {
  const table *t = context;
  const mp_gmsh_layout *layout = &t->output->layout;
  if (t->integers > 0)
    out = store_integer(out, mp_gmsh_node_tag(layout, (mp_lid)row), t->integer_bytes);
  for (int axis = 0; axis < t->reals; axis++)
    out = store_real(out, layout->model->points[3 * row + axis], t->output->is_text);
  return end_row(out, t->output->is_text);
}

void mp_gmsh_add_nodes(mp_gmsh_output *output) {
  if (output->is_version_2) {
    add_table(output, (table){.make = make_node, .integers = 1, .integer_bytes = INT, .reals = 3});
    return;
  }
  add_table(output, (table){.make = make_node, .integers = 1, .integer_bytes = SIZE});
  add_table(output, (table){.make = make_node, .reals = 3});
}

enum { TAGS_OF_AN_ELEMENT = 2 }; // In version 2.2: its group and its entity.

static char *make_element(const void *context, int64_t row, char *out) {
  const table *t = context;
  const mp_gmsh_layout *layout = &t->output->layout;
  const mp_gmsh_element_block *block = t->block;
  const mp_gmsh_type type = *block->type;
  const int bytes = t->integer_bytes;
  const mp_lid *listed = &block->rows.rows[row];
  const mp_lid *verts =
      block->entity->is_of_nodes ? listed : mp_cell_verts(&layout->model->cells, *listed);
  out = store_integer(out, mp_gmsh_element_tag(layout, block, row), bytes);
  if (t->output->is_version_2 && bytes == TEXT)
    out = store_integer(store_integer(out, type.number, bytes), TAGS_OF_AN_ELEMENT, bytes);
  if (t->output->is_version_2)
    out = store_integer(store_integer(out, block->group, bytes), block->entity_tag, bytes);
  for (int node = 0; node < type.nodes; node++)
    out = store_integer(out, mp_gmsh_node_tag(layout, verts[type.places[node]]), bytes);
  return end_row(out, bytes == TEXT);
}

void mp_gmsh_add_elements(mp_gmsh_output *output, const mp_gmsh_element_block *block) {
  table t = {.make = make_element, .integers = 1 + block->type->nodes, .block = block};
  t.integer_bytes = output->is_version_2 ? INT : SIZE;
  if (!output->is_version_2) {
    mp_gmsh_put_int(output, block->entity->dimension, ' ');
    mp_gmsh_put_int(output, block->entity_tag, ' ');
    mp_gmsh_put_int(output, block->type->number, ' ');
    mp_gmsh_put_size(output, block->rows.total, '\n');
  } else if (output->is_text) {
    t.integers += 2 + TAGS_OF_AN_ELEMENT;
  } else {
    t.integers += TAGS_OF_AN_ELEMENT;
    mp_gmsh_put_int(output, block->type->number, ' ');
    mp_gmsh_put_int(output, block->rows.total, ' ');
    mp_gmsh_put_int(output, TAGS_OF_AN_ELEMENT, '\n');
  }
  add_table(output, t);
}

// meshio needs a row for every element, so the points of node sets get NaN.
static char *make_values(const void *context, int64_t row, char *out) {
  const table *t = context;
  const mp_gmsh_layout *layout = &t->output->layout;
  const mp_gmsh_element_block *block = t->block;
  out = store_integer(
      out, block ? mp_gmsh_element_tag(layout, block, row) : mp_gmsh_node_tag(layout, (mp_lid)row),
      t->integer_bytes);
  const bool has_values = !block || !block->entity->is_of_nodes;
  const int64_t stored = block ? block->rows.rows[row] : row;
  for (int at = 0; at < t->reals; at++)
    out = store_real(out, has_values ? mp_field_value(&t->field, stored, at) : (double)NAN,
                     t->output->is_text);
  return end_row(out, t->output->is_text);
}

void mp_gmsh_add_values(mp_gmsh_output *output, mp_stored_field field,
                        const mp_gmsh_element_block *block) {
  add_table(output, (table){output, make_values, 1, INT, field.components, block, field});
}
