#include "io/source/format.h"

#include "io/file/paths.h"
#include "io/formats/obj/statements.h"
#include "kernels/base/host.h"

#include <stdlib.h>

// The format has no mark, so the lines up to the first vertex must all be its own. A damaged file
// is taken by its name, so that its refusal can say what is wrong.
static bool probe(const mp_input_options *options, hid_t file) {
  char head[MP_HEAD_BYTES];
  if (file >= 0)
    return false;
  const size_t bytes = mp_file_read_head(options->path, head);
  mp_cursor text = {.at = head + strspn(head, "\xef\xbb\xbf"), .end = head + bytes};
  for (mp_cursor line;
       mp_cursor_next_line(&text, &line) && (*line.at == '#' || mp_obj_is_statement(line));)
    if (mp_cursor_take(&line, "v"))
      return true;
  return mp_path_has_suffix(options->path, ".obj");
}

static mp_segment stream_of(const mp_lines *lines, int stream, mp_number_type type) {
  return mp_segment_of(mp_lines_dataset(lines, lines->index.file.file->path, stream, type));
}

// A statement that holds for the cells from here to the next of its keyword.
typedef struct {
  const char *keyword;
  mp_set_kind kind;
  bool lists_names;
} set_statement;

// A material may have the name of a group, which is among the first `earlier_sets`.
static void mark_cells(mp_source_sets *sets, int earlier_sets, mp_set_kind kind,
                       const mp_cursor *text, int64_t first, int64_t end) {
  MP_HOST_SCRATCH char *name = mp_cursor_name(text);
  mp_source_set *set =
      mp_source_sets_open(sets, (mp_source_set){{name, .kind = kind}, .is_implied = true});
  if (set < sets->sets + earlier_sets) {
    MP_HOST_SCRATCH char *other = mp_format("%s_material", name);
    const mp_cursor renamed = mp_cursor_of_text(other);
    mark_cells(sets, earlier_sets, kind, &renamed, first, end);
    return;
  }
  mp_source_set_mark_all(set, first, end - first);
}

static void add_sets_of(mp_source *source, const mp_text_index *index, char *const *notes,
                        set_statement statement) {
  const int earlier_sets = source->sets.set_count;
  mp_cursor names = {0};
  int64_t first = 0;
  for (int at = 0; at <= index->note_count; at++) {
    const bool is_end = at == index->note_count;
    mp_cursor line = mp_cursor_of_text(is_end ? "" : notes[at]);
    if (!is_end && !mp_cursor_take(&line, statement.keyword))
      continue;
    const int64_t end = is_end ? source->types.rows : index->notes[at].counts[MP_OBJ_TYPES];
    while (end > first && mp_cursor_has_word(&names) && *names.at != '#') {
      mp_cursor name = names;
      if (statement.lists_names)
        mp_cursor_next_word(&names, &name);
      else
        names.at = names.end;
      mark_cells(&source->sets, earlier_sets, statement.kind, &name, first, end);
    }
    names = line;
    first = end;
  }
}

static void add_sets(mp_source *source, const mp_lines *lines) {
  static const set_statement statements[] = {
      {"o", MP_BLOCK, false}, {"g", MP_CELL_SET, true}, {"usemtl", MP_CELL_SET, false}};
  const mp_text_index *index = &lines->index;
  MP_HOST_SCRATCH char **notes = MP_HOST_NEW(char *, index->note_count);
  for (int at = 0; at < index->note_count; at++)
    notes[at] = mp_lines_read_note(lines, &index->notes[at]);
  for (int at = 0; at < MP_COUNT_OF(statements); at++)
    add_sets_of(source, index, notes, statements[at]);
  for (int at = 0; at < index->note_count; at++)
    free(notes[at]);
}

static void add_colours(mp_source *source, const mp_lines *lines) {
  const mp_field field = {"RGB", NULL, MP_ON_POINTS, MP_FLOAT64, .components = 3};
  mp_segment values = stream_of(lines, MP_OBJ_COLOURS, MP_FLOAT64);
  values.rows /= 3;
  mp_source_begin_field(source, field.name);
  mp_source_add_field(source, field, 0, values);
  mp_source_end_field(source, field.association, field.name);
}

// Collective.
static unsigned gather_extras(const mp_source *source, unsigned own) {
  int ranks;
  MP_HOST_SCRATCH unsigned *of_ranks = source->comm.gather_all(&own, 1, sizeof own, &ranks);
  for (int rank = 0; rank < ranks; rank++)
    own |= of_ranks[rank];
  return own;
}

static void warn_of_extras(const char *path, unsigned extras) {
  static const struct {
    unsigned flag;
    const char *name;
  } unread[] = {{MP_OBJ_HAS_NORMALS, "normals (vn)"},
                {MP_OBJ_HAS_TEXTURES, "texture coordinates (vt)"},
                {MP_OBJ_HAS_OPACITIES, "the vertices' opacities"},
                {MP_OBJ_HAS_FREE_FORMS, "free-form curves and surfaces"}};
  MP_HOST_SCRATCH char *list = NULL;
  for (int at = 0; at < MP_COUNT_OF(unread); at++)
    if (extras & unread[at].flag)
      mp_text_list_add(&list, unread[at].name);
  if (list)
    mp_warn("%s: these are left out: %s", path, list);
}

static void describe(mp_source *source, hid_t hdf5) {
  (void)hdf5;
  const mp_text_file file = mp_text_file_open(&source->pool, source->options->path);
  if (!mp_source_choose_step(source))
    return;
  mp_obj_context *context = mp_source_keep(source, MP_HOST_NEW(mp_obj_context, 1));
  context->extras = mp_source_keep(source, MP_HOST_NEW(unsigned, 1));
  const mp_lines *lines = mp_lines_index(source, file, mp_obj_parse_line, context);
  const unsigned extras = gather_extras(source, *context->extras);
  context->points = mp_text_index_total(&lines->index, MP_OBJ_COORDINATES) / 3;
  if (context->points == 0)
    mp_text_file_refuse(&file, file.end, "the OBJ file ends, and has no vertex");
  if (mp_failed())
    return;
  const mp_dataset *coordinates = stream_of(lines, MP_OBJ_COORDINATES, MP_FLOAT64).dataset;
  mp_source_add_points(
      source, (mp_segment){.rows = context->points, .dataset = coordinates, .limit = 3}, 0, -1);
  mp_column_append(&source->types, stream_of(lines, MP_OBJ_TYPES, MP_INT64));
  mp_column_append(&source->lengths, stream_of(lines, MP_OBJ_LENGTHS, MP_INT64));
  mp_column_append(&source->corners, stream_of(lines, MP_OBJ_CORNERS, MP_INT64));
  if (extras & MP_OBJ_HAS_COLOURS)
    add_colours(source, lines);
  if (source->options->sets)
    add_sets(source, lines);
  warn_of_extras(source->options->path, extras);
}

const mp_mesh_format mp_obj_format = {.name = "OBJ", .probe = probe, .describe = describe};
