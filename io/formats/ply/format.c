#include "io/source/format.h"

#include "io/dataset/derived.h"
#include "io/file/paths.h"
#include "io/formats/ply/tables.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

static bool probe(const mp_input_options *options, hid_t file) {
  char head[MP_HEAD_BYTES];
  const size_t bytes = mp_file_read_head(options->path, head);
  mp_cursor text = {.at = head + strspn(head, "\xef\xbb\xbf"), .end = head + bytes}, line;
  return file < 0 && mp_cursor_next_line(&text, &line) && mp_cursor_take(&line, "ply") &&
         !mp_cursor_has_word(&line);
}

// An element whose rows become points or cells.
typedef struct {
  mp_source *source;
  const mp_ply_table *table;
  mp_association association;
  int64_t first_row;
  bool *is_taken; // For each property.
} element_reader;

// Returns whether the element has them all, and none is taken yet.
static bool find_properties(const element_reader *r, const char *const *names, int count,
                            int *places) {
  for (int at = 0; at < count; at++) {
    places[at] = mp_ply_find_property(r->table->element, names[at], false);
    if (places[at] < 0 || r->is_taken[places[at]] ||
        r->table->element->properties[places[at]].set_note)
      return false;
  }
  return true;
}

// If the properties differ in type, there may be at most 4.
static const mp_dataset *take_columns(const element_reader *r, const int *places, int count) {
  const mp_ply_property *properties = r->table->element->properties;
  bool have_one_type = true;
  for (int at = 0; at < count; at++) {
    have_one_type &= properties[places[at]].type == properties[places[0]].type;
    r->is_taken[places[at]] = true;
  }
  if (have_one_type)
    return mp_ply_columns(r->table, places, count);
  const mp_dataset *parts[4];
  for (int at = 0; at < count; at++)
    parts[at] = mp_ply_columns(r->table, &places[at], 1);
  return mp_dataset_interleave(NULL, parts, count);
}

static void add_field(const element_reader *r, const char *name, const char *role,
                      const int *places, int count) {
  mp_source_begin_field(r->source, name);
  const mp_dataset *values = take_columns(r, places, count);
  if (values)
    mp_source_add_field(
        r->source,
        (mp_field){(char *)name, (char *)role, r->association, values->type, .components = count},
        r->first_row, mp_segment_of(values));
  mp_source_end_field(r->source, r->association, name);
}

// Properties of one type that are named as in flow_0, flow_1, flow_2 are one field.
static void add_numbered_field(const element_reader *r, int first) {
  const mp_ply_element *element = r->table->element;
  const mp_ply_property *properties = &element->properties[first];
  const int stem_length = (int)strlen(properties->name) - 2;
  MP_HOST_SCRATCH char *stem = mp_format("%.*s", MP_MAX(stem_length, 0), properties->name);
  int count = 0;
  for (; stem[0] && strcmp(stem, ".") != 0 && first + count < element->property_count; count++) {
    const mp_ply_property *next = &properties[count];
    MP_HOST_SCRATCH char *name = mp_format("%s_%d", stem, count);
    if (strcmp(next->name, name) != 0 || next->type != properties->type || next->is_list ||
        next->set_note)
      break;
  }
  MP_HOST_SCRATCH int *places = MP_HOST_NEW(int, count + 1);
  for (int at = 0; at <= count; at++)
    places[at] = first + at;
  add_field(r, count > 1 ? stem : properties->name, NULL, places, MP_MAX(count, 1));
}

static bool add_noted_set(const element_reader *r, int at) {
  const char *note = r->table->element->properties[at].set_note;
  return note && mp_source_sets_add_noted(&r->source->sets, note, r->association, r->first_row,
                                          mp_segment_of(mp_ply_columns(r->table, &at, 1)));
}

static void warn_of_property(const element_reader *r, int at) {
  mp_warn("%s: the %s %s of the element %s is left out", r->source->options->path,
          r->table->element->properties[at].is_list ? "list" : "property",
          r->table->element->properties[at].name, r->table->element->name);
}

static void add_fields(const element_reader *r) {
  const mp_ply_element *element = r->table->element;
  const bool has_fields = !r->table->holds_strips;
  int places[4];
  for (const mp_ply_convention *c = mp_ply_conventions; has_fields && c->field; c++)
    if (find_properties(r, c->properties, c->components, places))
      add_field(r, c->field, c->role, places, c->components);
  for (int at = 0; at < element->property_count && !mp_failed(); at++) {
    if (r->is_taken[at] || at == r->table->corner_list)
      continue;
    if (!has_fields || element->properties[at].is_list)
      warn_of_property(r, at);
    else if (!add_noted_set(r, at))
      add_numbered_field(r, at);
  }
}

static void add_points(const element_reader *r) {
  static const char *const axes[] = {"x", "y", "z"};
  const mp_ply_element *element = r->table->element;
  int places[3];
  const int width = find_properties(r, axes, 3, places) ? 3 : 2;
  if (!find_properties(r, axes, width, places)) {
    mp_text_file_refuse(&r->table->header->file, element->address,
                        "the PLY element vertex needs the properties x, y and z");
    return;
  }
  const mp_dataset *coordinates = take_columns(r, places, width);
  if (coordinates)
    mp_source_add_points(
        r->source, (mp_segment){.rows = element->rows, .dataset = coordinates, .limit = width}, 0,
        -1);
}

// Some programs write lines and lone vertices as faces.
static void read_face_types(const mp_column *column, const mp_segment *segment, int64_t first,
                            int64_t rows, void *out) {
  (void)column;
  MP_HOST_SCRATCH int32_t *lengths = MP_HOST_NEW(int32_t, rows);
  mp_dataset_read(segment->dataset, first, rows, MP_INT32, lengths);
  for (int64_t at = 0; at < rows; at++)
    ((uint8_t *)out)[at] = lengths[at] == 1   ? MP_VERTEX
                           : lengths[at] == 2 ? MP_LINE
                                              : MP_POLYGON_OF_ANY_KIND;
}

static void add_uniform_cells(mp_source *source, int type, int width, const mp_dataset *ids) {
  if (ids && !mp_failed())
    mp_source_add_uniform_cells(source, type, width,
                                (mp_segment){.dataset = ids, .limit = source->points.rows});
}

static void add_faces(mp_source *source, const mp_ply_table *table) {
  const mp_dataset *corners = mp_ply_corners(table, source->points.rows);
  if (table->holds_strips) {
    add_uniform_cells(source, MP_TRIANGLE, 3, mp_ply_cut_strips(source, corners));
  } else if (mp_text_index_total(&table->index, MP_PLY_TRIANGLES) == table->element->rows) {
    add_uniform_cells(source, MP_TRIANGLE, 3, corners);
  } else {
    const mp_dataset *lengths = mp_ply_columns(table, &table->corner_list, 1);
    mp_column_append(&source->types,
                     (mp_segment){read_face_types, lengths->rows, .dataset = lengths});
    mp_column_append(&source->lengths, mp_segment_of(lengths));
    mp_column_append(&source->corners, mp_segment_of(corners));
  }
}

// Returns false if the element has no cells.
static bool add_cells(const element_reader *r) {
  static const char *const ends[] = {"vertex1", "vertex2"};
  int places[2];
  if (r->table->corner_list >= 0)
    add_faces(r->source, r->table);
  else if (strcmp(r->table->element->name, "edge") == 0 && find_properties(r, ends, 2, places))
    add_uniform_cells(r->source, MP_LINE, 2, take_columns(r, places, 2));
  else
    return false;
  return true;
}

static void add_element(mp_source *source, const mp_ply_table *table, mp_association association) {
  MP_HOST_SCRATCH bool *is_taken = MP_HOST_NEW(bool, table->element->property_count);
  const element_reader r = {source, table, association, source->types.rows, is_taken};
  if (association == MP_ON_POINTS) {
    add_points(&r);
  } else if (!add_cells(&r)) {
    mp_warn("%s: the element %s is left out", source->options->path, table->element->name);
    return;
  }
  add_fields(&r);
}

static mp_ply_table table_of(const mp_ply_header *header, const mp_ply_element *element) {
  mp_ply_table table = {header, element, -1,
                        .holds_strips = strcmp(element->name, "tristrips") == 0};
  if (element->rows == 0 || (!table.holds_strips && strcmp(element->name, "face") != 0))
    return table;
  table.corner_list = MP_MAX(mp_ply_find_property(element, "vertex_indices", true),
                             mp_ply_find_property(element, "vertex_index", true));
  if (table.corner_list < 0 || mp_number_is_real(element->properties[table.corner_list].type))
    mp_text_file_refuse(&header->file, element->address,
                        "the PLY element %s needs vertex_indices, as a list of integers",
                        element->name);
  return table;
}

static void describe(mp_source *source, hid_t hdf5) {
  (void)hdf5;
  const mp_ply_header *header = mp_source_choose_step(source) ? mp_ply_read_header(source) : NULL;
  if (!header)
    return;
  mp_ply_table *tables = mp_source_keep(source, MP_HOST_NEW(mp_ply_table, header->element_count));
  const mp_ply_table *vertices = NULL;
  for (int at = 0; at < header->element_count; at++) {
    tables[at] = table_of(header, &header->elements[at]);
    if (!vertices && strcmp(header->elements[at].name, "vertex") == 0)
      vertices = &tables[at];
  }
  if (!vertices)
    mp_fail(MP_BAD_INPUT, "%s: the PLY header declares no element vertex", source->options->path);
  if (!vertices || mp_failed() || !mp_ply_index_tables(source, tables))
    return;
  add_element(source, vertices, MP_ON_POINTS);
  for (int at = 0; at < header->element_count && !mp_failed(); at++)
    if (&tables[at] != vertices && header->elements[at].rows > 0)
      add_element(source, &tables[at], MP_ON_CELLS);
}

const mp_mesh_format mp_ply_format = {.name = "PLY",
                                      .probe = probe,
                                      .describe = describe,
                                      .suffixes = {".ply"},
                                      .output_keys = MP_TAKES_ASCII};
