#include "io/formats/stl/stl.h"

#include "io/dataset/stored.h"
#include "io/text/lines.h"
#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <math.h>

// The streams. All but the first only count keywords.
enum { COORDINATES, FACETS, FACET_ENDS, SOLIDS, SOLID_ENDS, COLOURS };

static void parse_vertex(mp_cursor *line, mp_line_sink *sink) {
  if (sink->wanted != COORDINATES) {
    for (int axis = 0; axis < 3; axis++)
      if (!mp_cursor_skip_word(line))
        mp_cursor_refuse_word(line, "a coordinate of the STL vertex");
    mp_sink_skip(sink, COORDINATES, 3);
    return;
  }
  if (sink->counts[COORDINATES] / 9 != sink->counts[FACETS] - 1)
    MP_CURSOR_REFUSE(line, "an STL facet must have 3 vertices, but %s",
                     sink->counts[COORDINATES] / 9 < sink->counts[FACETS]
                         ? "the one before has fewer"
                         : "this is one more");
  double value;
  for (int axis = 0; axis < 3 && mp_cursor_read_real(line, &value); axis++) {
    if (!isfinite(value))
      MP_CURSOR_REFUSE(line, "a coordinate is %g; points must be finite", value);
    mp_sink_put_real(sink, COORDINATES, value);
  }
}

// The order of the vertices gives the normal, so it may be missing, or be no numbers.
static void skip_normal(mp_cursor *line) {
  for (int word = 0; word < 4 && !mp_cursor_take(line, "outer"); word++)
    mp_cursor_skip_word(line);
}

// Its note is the line, as the name may be missing.
static void parse_solid(mp_cursor *line, mp_line_sink *sink, const mp_cursor *start, int stream) {
  mp_sink_note(sink, start);
  mp_sink_skip(sink, stream, 1);
  line->at = line->end;
}

static void parse_line(const void *context, mp_cursor *line, mp_line_sink *sink) {
  (void)context;
  while (mp_cursor_has_word(line) && !mp_failed()) {
    const mp_cursor start = *line;
    if (mp_cursor_take(line, "vertex")) {
      parse_vertex(line, sink);
    } else if (mp_cursor_take(line, "facet")) {
      mp_sink_skip(sink, FACETS, 1);
      skip_normal(line);
    } else if (mp_cursor_take(line, "outer") || mp_cursor_take(line, "loop") ||
               mp_cursor_take(line, "endloop")) {
      continue;
    } else if (mp_cursor_take(line, "endfacet")) {
      mp_sink_skip(sink, FACET_ENDS, 1);
    } else if (mp_cursor_take(line, "solid")) {
      parse_solid(line, sink, &start, SOLIDS);
    } else if (mp_cursor_take(line, "endsolid")) {
      parse_solid(line, sink, &start, SOLID_ENDS);
    } else if (mp_cursor_take(line, "color")) {
      mp_sink_skip(sink, COLOURS, 1);
      return;
    } else {
      mp_cursor_refuse_word(line, "a keyword of STL");
    }
  }
}

// Only a read knows which facet a vertex should be in, so it takes one to find the line.
static void refuse_stray_vertex(const mp_dataset *coordinates) {
  enum { STEP = 1 << 16 };
  MP_HOST_SCRATCH double *values = MP_HOST_NEW(double, STEP);
  for (int64_t first = 0; first < coordinates->rows && !mp_failed(); first += STEP)
    mp_dataset_read(coordinates, first, MP_MIN(STEP, coordinates->rows - first), MP_FLOAT64,
                    values);
}

static bool check_counts(const mp_text_index *index, const mp_dataset *coordinates) {
  const mp_text_file *file = &index->file;
  const int64_t *totals = index->chunks[index->chunk_count].counts;
  if (totals[FACETS] == 0 && totals[SOLID_ENDS] == 0)
    return mp_text_file_refuse(file, file->end, "the STL file ends before its first facet");
  if (totals[FACET_ENDS] < totals[FACETS] && totals[SOLID_ENDS] < totals[SOLIDS])
    return mp_text_file_refuse(file, file->end,
                               "the STL file ends within a facet; it is cut short");
  if (totals[COORDINATES] != 9 * totals[FACETS]) {
    refuse_stray_vertex(coordinates);
    return mp_text_file_refuse(file, file->end, "the last STL facet has fewer than 3 vertices");
  }
  if (totals[SOLID_ENDS] < totals[SOLIDS])
    return mp_text_file_refuse(file, file->end,
                               "the STL file lacks an \"endsolid\", so it may be cut short; if it "
                               "is whole, add that line");
  if (totals[COLOURS] > 0)
    mp_warn("%s: the solids' colours are left out", file->file->path);
  return true;
}

// A solid lasts until the next note, which is its end or else the next solid.
static void add_blocks(mp_source *source, const mp_lines *lines) {
  const mp_text_index *index = &lines->index;
  for (int at = 0; at < index->note_count && !mp_failed(); at++) {
    const mp_text_place *note = &index->notes[at];
    const mp_text_place *next =
        at + 1 < index->note_count ? note + 1 : &index->chunks[index->chunk_count];
    const int64_t facets = next->counts[FACETS] - note->counts[FACETS];
    if (facets == 0 || next->counts[SOLIDS] == note->counts[SOLIDS])
      continue;
    MP_HOST_SCRATCH char *line = mp_lines_read_note(lines, note);
    mp_cursor rest = mp_cursor_of_text(line);
    mp_cursor_skip_word(&rest);
    MP_HOST_SCRATCH char *name = mp_cursor_name(&rest);
    if (name[0])
      mp_source_set_mark_all(
          mp_source_sets_open(&source->sets,
                              (mp_source_set){{name, .kind = MP_BLOCK}, .is_implied = true}),
          note->counts[FACETS], facets);
  }
}

void mp_stl_describe_text(mp_source *source, mp_text_file file) {
  const mp_lines *lines = mp_lines_index(source, file, parse_line, NULL);
  if (mp_failed())
    return;
  const mp_dataset *coordinates = mp_lines_dataset(lines, file.file->path, COORDINATES, MP_FLOAT64);
  if (!check_counts(&lines->index, coordinates))
    return;
  const int64_t points = coordinates->rows / 3;
  mp_source_add_points(source, (mp_segment){.rows = points, .dataset = coordinates, .limit = 3}, 0,
                       -1);
  const mp_dataset *ids = mp_dataset_of_sequence(&source->pool, coordinates->label, points);
  mp_source_add_uniform_cells(source, MP_TRIANGLE, 3,
                              (mp_segment){.dataset = ids, .limit = points});
  if (source->options->sets)
    add_blocks(source, lines);
}
