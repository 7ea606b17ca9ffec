#include "io/formats/obj/statements.h"

#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
  const char *keyword;
  enum { OTHER, VERTEX, CELL, SET } kind;
  unsigned extra;
  int type, least_corners;
} statement;

// The commonest come first. Those with only a keyword are for a renderer, or detail a free form.
// clang-format off
static const statement statements[] = {
    {"v", .kind = VERTEX},
    {"f", CELL, .type = MP_POLYGON_OF_ANY_KIND, .least_corners = 3},
    {"vn", .extra = MP_OBJ_HAS_NORMALS},
    {"vt", .extra = MP_OBJ_HAS_TEXTURES},
    {"l", CELL, .type = MP_LINE_OF_ANY_KIND, .least_corners = 2},
    {"p", CELL, .type = MP_VERTICES_OF_ANY_KIND, .least_corners = 1},
    {"fo", CELL, .type = MP_POLYGON_OF_ANY_KIND, .least_corners = 3},
    {"g", .kind = SET}, {"o", .kind = SET}, {"usemtl", .kind = SET},
    {"curv", .extra = MP_OBJ_HAS_FREE_FORMS},
    {"curv2", .extra = MP_OBJ_HAS_FREE_FORMS},
    {"surf", .extra = MP_OBJ_HAS_FREE_FORMS},
    {.keyword = "s"}, {.keyword = "mtllib"}, {.keyword = "maplib"}, {.keyword = "usemap"},
    {.keyword = "mg"}, {.keyword = "lod"}, {.keyword = "bevel"}, {.keyword = "c_interp"},
    {.keyword = "d_interp"}, {.keyword = "shadow_obj"}, {.keyword = "trace_obj"},
    {.keyword = "ctech"}, {.keyword = "stech"}, {.keyword = "vp"}, {.keyword = "cstype"},
    {.keyword = "deg"}, {.keyword = "bmat"}, {.keyword = "step"}, {.keyword = "parm"},
    {.keyword = "trim"}, {.keyword = "hole"}, {.keyword = "scrv"}, {.keyword = "sp"},
    {.keyword = "end"}, {.keyword = "con"},
};
// clang-format on

static const statement *take_keyword(mp_cursor *line) {
  for (int at = 0; at < MP_COUNT_OF(statements); at++)
    if (mp_cursor_take(line, statements[at].keyword))
      return &statements[at];
  return NULL;
}

bool mp_obj_is_statement(mp_cursor line) {
  return take_keyword(&line) != NULL;
}

static void raise_flags(const mp_obj_context *context, unsigned flags) {
  if (flags & ~__atomic_load_n(context->extras, __ATOMIC_RELAXED))
    __atomic_fetch_or(context->extras, flags, __ATOMIC_RELAXED);
}

static bool has_value(mp_cursor *line) {
  return mp_cursor_has_word(line) && *line->at != '#';
}

static int count_values(mp_cursor line) {
  int count = 0;
  for (; has_value(&line); count++)
    mp_cursor_skip_word(&line);
  return count;
}

static void put_three(mp_cursor *line, mp_line_sink *sink, int stream) {
  double value;
  for (int at = 0; at < 3 && mp_cursor_read_real(line, &value); at++) {
    if (stream == MP_OBJ_COORDINATES && !isfinite(value))
      MP_CURSOR_REFUSE(line, "a coordinate is %g; points must be finite", value);
    mp_sink_put_real(sink, stream, value);
  }
}

// A fourth number is a weight, which only free forms use.
static void check_vertex(const mp_obj_context *context, const mp_cursor *line) {
  const int count = count_values(*line);
  if (count < 3 || count == 5 || count > 7)
    MP_CURSOR_REFUSE(line, "an OBJ vertex has 3 coordinates and perhaps a colour, not %d numbers",
                     count);
  raise_flags(context,
              (count >= 6 ? MP_OBJ_HAS_COLOURS : 0U) | (count == 7 ? MP_OBJ_HAS_OPACITIES : 0U));
}

static void put_colour(mp_cursor *line, mp_line_sink *sink) {
  for (int axis = 0; axis < 3; axis++)
    mp_cursor_skip_word(line);
  if (count_values(*line) >= 3)
    put_three(line, sink, MP_OBJ_COLOURS);
  else
    for (int at = 0; at < 3; at++)
      mp_sink_put_real(sink, MP_OBJ_COLOURS, NAN);
}

static void parse_vertex(const mp_obj_context *context, mp_cursor *line, mp_line_sink *sink) {
  if (sink->wanted == MP_COUNTING)
    check_vertex(context, line);
  if (sink->wanted == MP_OBJ_COORDINATES)
    put_three(line, sink, MP_OBJ_COORDINATES);
  else
    mp_sink_skip(sink, MP_OBJ_COORDINATES, 3);
  if (sink->wanted == MP_OBJ_COLOURS)
    put_colour(line, sink);
  else
    mp_sink_skip(sink, MP_OBJ_COLOURS, 3);
}

// What follows a slash is for textures and normals. A negative index counts back from this line.
static bool put_corner(const mp_obj_context *context, mp_cursor *line, mp_line_sink *sink) {
  int64_t index;
  const char *stop = mp_parse_integer(line->at, line->end, &index);
  if (stop && stop < line->end && *stop == '/')
    mp_cursor_skip_word(line);
  else if (!mp_cursor_end_word(line, stop, "the index of an OBJ vertex"))
    return false;
  const int64_t earlier = sink->counts[MP_OBJ_COORDINATES] / 3;
  const int64_t row = index < 0 ? earlier + index : index - 1;
  if (row < 0 || row >= context->points)
    return MP_CURSOR_REFUSE(
        line, "the index %" PRId64 " is out of range; there are %" PRId64 " vertices, %s", index,
        index < 0 ? earlier : context->points, index < 0 ? "up to this line" : "counted from 1");
  mp_sink_put(sink, MP_OBJ_CORNERS, row);
  return true;
}

static void parse_cell(const mp_obj_context *context, const statement *cell, mp_cursor *line,
                       mp_line_sink *sink) {
  if (sink->wanted == MP_OBJ_CORNERS) {
    while (has_value(line) && put_corner(context, line, sink))
      ;
    return;
  }
  const int corners = count_values(*line);
  if (corners < cell->least_corners)
    MP_CURSOR_REFUSE(line, "OBJ's \"%s\" needs at least %d vertices, but has %d", cell->keyword,
                     cell->least_corners, corners);
  mp_sink_put(sink, MP_OBJ_TYPES, cell->type);
  mp_sink_put(sink, MP_OBJ_LENGTHS, corners);
  mp_sink_skip(sink, MP_OBJ_CORNERS, corners);
}

// The backslash that ends a text, or NULL.
static const char *find_continuation(const mp_cursor *text) {
  const char *end = text->end;
  while (end > text->at && mp_is_blank(end[-1]))
    end--;
  return end > text->at && end[-1] == '\\' ? end - 1 : NULL;
}

// Blanks the backslashes, and cuts the text at the end of the statement. Returns false if the text
// may end before that. It never runs on into another statement.
static bool join_lines(mp_cursor *text) {
  mp_cursor rest = *text;
  for (mp_cursor line; mp_cursor_next_line(&rest, &line) && rest.at < rest.end;) {
    const bool is_another = line.at > text->at && mp_obj_is_statement(line);
    char *backslash = (char *)find_continuation(&line);
    if (is_another || !backslash) {
      rest.at = is_another ? line.at : line.end;
      *text = (mp_cursor){text->file, text->at, rest.at, mp_cursor_address(&rest)};
      return true;
    }
    *backslash = ' ';
  }
  return text->end_address == text->file->end;
}

// The later lines may lie in another chunk, so they are read from the file. Returns their buffer.
static char *load_continued(mp_cursor *line) {
  const int64_t start = mp_cursor_address(line);
  for (int64_t bytes = 1024; bytes <= MP_LONGEST_LINE; bytes *= 4) {
    char *buffer = mp_cursor_load(line, line->file, start, start + bytes);
    if (mp_failed() || join_lines(line))
      return buffer;
    mp_host_free_variable((void *)&buffer);
  }
  *line = (mp_cursor){line->file, .end_address = start};
  MP_CURSOR_REFUSE(line, "it continues for more than %d MiB", MP_LONGEST_LINE >> 20);
  return NULL;
}

static bool continues_a_line(const mp_cursor *line) {
  enum { LONGEST_INDENT = 256 };
  const int64_t start = mp_cursor_address(line);
  mp_cursor before;
  MP_HOST_SCRATCH char *buffer =
      mp_cursor_load(&before, line->file, MP_MAX(start - LONGEST_INDENT, 0), start);
  return buffer && find_continuation(&before);
}

static void parse_geometry(const mp_obj_context *context, const statement *found, mp_cursor *line,
                           mp_line_sink *sink) {
  if (found->kind == VERTEX)
    parse_vertex(context, line, sink);
  else
    parse_cell(context, found, line, sink);
}

void mp_obj_parse_line(const void *context, mp_cursor *line, mp_line_sink *sink) {
  if (*line->at == '#')
    return;
  mp_cursor whole = *line;
  const statement *found = take_keyword(line);
  if (!found) {
    if (sink->wanted == MP_COUNTING && !continues_a_line(line))
      mp_cursor_refuse_word(line, "a keyword of OBJ");
  } else if (found->kind == OTHER) {
    raise_flags(context, found->extra);
  } else if (found->kind == SET) {
    mp_sink_note(sink, &whole);
  } else if (!find_continuation(line)) {
    parse_geometry(context, found, line, sink);
  } else {
    MP_HOST_SCRATCH char *buffer = load_continued(&whole);
    if (buffer && mp_cursor_skip_word(&whole))
      parse_geometry(context, found, &whole, sink);
  }
}
