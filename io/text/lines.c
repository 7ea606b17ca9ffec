#include "io/text/lines.h"

#include "kernels/base/host.h"

void mp_sink_note(mp_line_sink *sink, const mp_cursor *place) {
  if (sink->wanted != MP_COUNTING)
    return;
  mp_text_place *note = MP_APPEND(sink->tally->notes, sink->tally->note_count);
  note->address = MP_MIN(mp_cursor_address(place), place->end_address - 1); // Within its chunk.
  memcpy(note->counts, sink->counts, sizeof note->counts);
}

static void clear_ranges(int64_t *least, int64_t *most) {
  for (int stream = 0; stream < MP_MAX_STREAMS; stream++) {
    least[stream] = INT64_MAX;
    most[stream] = INT64_MIN;
  }
}

static void widen_ranges(mp_lines *lines, const int64_t *least, const int64_t *most) {
  for (int stream = 0; stream < MP_MAX_STREAMS; stream++) {
    lines->least[stream] = MP_MIN(lines->least[stream], least[stream]);
    lines->most[stream] = MP_MAX(lines->most[stream], most[stream]);
  }
}

static void count_chunk(void *context, mp_cursor *chunk, mp_chunk_tally *tally) {
  mp_lines *lines = context;
  mp_line_sink sink = {MP_COUNTING, .tally = tally};
  clear_ranges(sink.least, sink.most);
  for (mp_cursor line; !mp_failed() && mp_cursor_next_line(chunk, &line);)
    lines->parse(lines->context, &line, &sink);
  memcpy(tally->counts, sink.counts, sizeof tally->counts);
#pragma omp critical(line_ranges)
  widen_ranges(lines, sink.least, sink.most);
}

const mp_lines *mp_lines_index(mp_source *source, mp_text_file file, mp_line_parser *parse,
                               const void *context) {
  mp_lines *lines = mp_source_keep(source, MP_HOST_NEW(mp_lines, 1));
  *lines = (mp_lines){.parse = parse, .context = context};
  clear_ranges(lines->least, lines->most);
  lines->index = mp_text_index_create(source, file, false, count_chunk, lines);
  int ranks;
  MP_HOST_SCRATCH mp_lines *of_ranks = source->comm.gather_all(lines, 1, sizeof *lines, &ranks);
  for (int rank = 0; rank < ranks; rank++)
    widen_ranges(lines, of_ranks[rank].least, of_ranks[rank].most);
  return lines;
}

typedef struct {
  mp_dataset dataset;
  const mp_lines *lines;
  int stream;
} stream_dataset;

static void read_chunk(const mp_lines *lines, const mp_text_place *chunk, mp_line_sink *sink) {
  const int64_t end = MP_MIN(sink->first + sink->count, chunk[1].counts[sink->wanted]);
  memcpy(sink->counts, chunk->counts, sizeof sink->counts);
  mp_cursor text, line;
  MP_HOST_SCRATCH char *buffer =
      mp_cursor_load(&text, &lines->index.file, chunk->address, chunk[1].address);
  while (buffer && sink->counts[sink->wanted] < end && !mp_failed())
    if (mp_cursor_next_line(&text, &line))
      lines->parse(lines->context, &line, sink);
    else
      MP_CURSOR_REFUSE(&text, "the file changed while it was read");
  sink->counts[sink->wanted] = end;
}

static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const stream_dataset *self = (const stream_dataset *)dataset;
  const mp_lines *lines = self->lines;
  const int stream = self->stream;
  mp_line_sink sink = {stream, .first = first, .count = count, .out = out};
  if (lines->least[stream] == lines->most[stream]) {
    for (int64_t at = 0; at < count; at++)
      sink.out[at] = lines->least[stream];
    return true;
  }
  for (int64_t next = first; next < first + count && !mp_failed(); next = sink.counts[stream])
    read_chunk(lines, mp_text_index_find(&lines->index, stream, next), &sink);
  return !mp_failed();
}

const mp_dataset *mp_lines_dataset(const mp_lines *lines, const char *label, int stream,
                                   mp_number_type type) {
  static const mp_dataset_kind kind = {.read_values = read_values};
  stream_dataset *self = mp_dataset_new(lines->index.file.pool, &kind, sizeof *self, label);
  self->lines = lines;
  self->stream = stream;
  self->dataset.type = type;
  self->dataset.is_parallel = true;
  mp_dataset_set_shape(&self->dataset, 1, (int64_t[]){mp_text_index_total(&lines->index, stream)});
  return &self->dataset;
}

char *mp_lines_read_note(const mp_lines *lines, const mp_text_place *note) {
  enum { LONGEST_NOTE = 4096 };
  mp_cursor text;
  MP_HOST_SCRATCH char *buffer =
      mp_cursor_load(&text, &lines->index.file, note->address, note->address + LONGEST_NOTE);
  const char *stop = buffer;
  while (stop < text.end && *stop != '\n' && *stop != '\r')
    stop++;
  text.end = stop;
  return mp_cursor_rest(&text);
}
