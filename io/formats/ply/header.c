#include "io/formats/ply/header.h"

#include "io/text/names.h"
#include "kernels/base/host.h"

#include <inttypes.h>

enum { LONGEST_HEADER = 4 << 20 };

const mp_ply_convention mp_ply_conventions[] = {
    {"Normals", "Normals", 3, {"nx", "ny", "nz"}},
    {"RGBA", NULL, 4, {"red", "green", "blue", "alpha"}},
    {"RGB", NULL, 3, {"red", "green", "blue"}},
    {"RGB", NULL, 3, {"diffuse_red", "diffuse_green", "diffuse_blue"}},
    {"TCoords", "TCoords", 2, {"texture_u", "texture_v"}},
    {0},
};

const char *mp_ply_type_name(mp_number_type type) {
  static const char *const names[] = {
      [MP_INT8] = "char", [MP_UINT8] = "uchar", [MP_INT16] = "short",   [MP_UINT16] = "ushort",
      [MP_INT32] = "int", [MP_UINT32] = "uint", [MP_FLOAT32] = "float", [MP_FLOAT64] = "double"};
  return names[type];
}

int mp_ply_find_property(const mp_ply_element *element, const char *name, bool is_list) {
  for (int at = 0; at < element->property_count; at++)
    if (element->properties[at].is_list == is_list &&
        strcmp(element->properties[at].name, name) == 0)
      return at;
  return -1;
}

typedef struct {
  mp_source *source;
  mp_ply_header *header;
  bool has_format;
  char *set_note; // For the next property.
} header_parser;

static mp_number_type read_type(mp_cursor *line) {
  for (mp_number_type type = MP_INT8; type <= MP_FLOAT64; type++)
    if (mp_cursor_take(line, mp_number_name(type)) ||
        (mp_ply_type_name(type) && mp_cursor_take(line, mp_ply_type_name(type))))
      return type;
  mp_cursor_refuse_word(line, "a type of PLY");
  return MP_INT8;
}

static void parse_format(header_parser *p, mp_cursor *line) {
  p->has_format = true;
  p->header->is_text = mp_cursor_take(line, "ascii");
  p->header->is_swapped = mp_cursor_take(line, "binary_big_endian");
  if (!p->header->is_text && !p->header->is_swapped &&
      !mp_cursor_take(line, "binary_little_endian"))
    mp_cursor_refuse_word(line, "ascii, binary_little_endian or binary_big_endian");
}

static void parse_element(header_parser *p, mp_cursor *line) {
  if (p->header->element_count == MP_PLY_MOST_ELEMENTS) {
    MP_CURSOR_REFUSE(line, "a PLY file may have %d elements", MP_PLY_MOST_ELEMENTS);
    return;
  }
  mp_ply_element *element = &p->header->elements[p->header->element_count++];
  mp_cursor name;
  mp_cursor_next_word(line, &name);
  element->name = mp_source_keep(p->source, mp_cursor_rest(&name));
  element->address = mp_cursor_address(line);
  if (mp_cursor_read_integer(line, &element->rows) && element->rows < 0)
    MP_CURSOR_REFUSE(line, "the PLY element %s cannot have %" PRId64 " rows", element->name,
                     element->rows);
}

// A property's name, changed where HDF5 could not store a field under it.
static char *read_name(const mp_cursor *line) {
  MP_HOST_SCRATCH char *given = mp_cursor_name(line);
  char *name = mp_name_without_slashes(strcmp(given, ".") == 0 ? "_" : given);
  if (strcmp(name, given) != 0)
    mp_warn("the PLY property \"%s\" is read as \"%s\"", given, name);
  return name;
}

static void parse_property(header_parser *p, mp_cursor *line) {
  if (p->header->element_count == 0) {
    MP_CURSOR_REFUSE(line, "a PLY property must follow its element");
    return;
  }
  mp_ply_element *element = &p->header->elements[p->header->element_count - 1];
  if (element->property_count == MP_PLY_MOST_PROPERTIES)
    MP_CURSOR_REFUSE(line, "a PLY element may have %d properties", MP_PLY_MOST_PROPERTIES);
  mp_ply_property *property = MP_APPEND(element->properties, element->property_count);
  property->is_list = mp_cursor_take(line, "list");
  if (property->is_list)
    property->length_type = read_type(line);
  if (mp_number_is_real(property->length_type))
    MP_CURSOR_REFUSE(line, "the length of a PLY list must have an integer type");
  property->type = read_type(line);
  property->name = mp_source_keep(p->source, read_name(line));
  if (!property->name[0])
    mp_cursor_refuse_word(line, "the PLY property's name");
  if (mp_ply_find_property(element, property->name, property->is_list) <
      element->property_count - 1)
    MP_CURSOR_REFUSE(line, "the PLY element %s has two properties %s", element->name,
                     property->name);
  MP_SWAP(property->set_note, p->set_note);
}

static void parse_line(header_parser *p, mp_cursor *line) {
  if (mp_cursor_take(line, "property")) {
    parse_property(p, line);
  } else if (mp_cursor_take(line, "element")) {
    parse_element(p, line);
  } else if (mp_cursor_take(line, "format")) {
    parse_format(p, line);
  } else if (mp_cursor_take(line, "comment") || mp_cursor_take(line, "obj_info")) {
    if (mp_cursor_take(line, MP_SET_NOTE))
      p->set_note = mp_source_keep(p->source, mp_cursor_rest(line));
  } else {
    mp_cursor_refuse_word(line, "a keyword of a PLY header");
  }
}

// The header's last line may end in CR LF even if no other does. But where lines end in a lone CR,
// an LF after that is the first byte of the data.
static int64_t find_data(const mp_cursor *rest, bool has_lone_returns) {
  const bool has_two = rest->end - rest->at >= 2 && memcmp(rest->at, "\r\n", 2) == 0;
  return MP_MIN(mp_cursor_address(rest) + 1 + (has_two && !has_lone_returns), rest->file->end);
}

const mp_ply_header *mp_ply_read_header(mp_source *source) {
  mp_ply_header *header = mp_source_keep(source, MP_HOST_NEW(mp_ply_header, 1));
  header->file = mp_text_file_open(&source->pool, source->options->path);
  header_parser p = {source, .header = header};
  mp_cursor text, line;
  MP_HOST_SCRATCH char *buffer =
      mp_cursor_load(&text, &header->file, header->file.start, LONGEST_HEADER);
  if (!buffer || !mp_cursor_next_line(&text, &line))
    return NULL;
  const bool has_lone_returns = text.end - text.at >= 2 && text.at[0] == '\r' && text.at[1] != '\n';
  bool is_complete = false;
  while (!is_complete && !mp_failed() && mp_cursor_next_line(&text, &line)) {
    is_complete = mp_cursor_take(&line, "end_header");
    if (!is_complete)
      parse_line(&p, &line);
  }
  for (int at = 0; at < header->element_count; at++)
    mp_source_keep(source, header->elements[at].properties);
  if (!is_complete || !p.has_format)
    MP_CURSOR_REFUSE(&text, "the PLY header has no \"%s\"", is_complete ? "format" : "end_header");
  header->file.start = find_data(&text, has_lone_returns);
  return mp_failed() ? NULL : header;
}
