// A text whose lines are records of any kind and length. A format's parser takes one line at a
// time, and puts its values into streams, such as coordinates, cell lengths and corners. It runs
// once over all lines to count, and again over those that hold the values which a rank reads from
// one stream.
#pragma once

#include "io/text/chunks.h"

enum { MP_COUNTING = -1 };

typedef struct {
  int wanted; // The stream that is being read, or MP_COUNTING.
  // The values before this line. While counting, only those since some earlier line.
  int64_t counts[MP_MAX_STREAMS];
  int64_t first, count; // Of the wanted values.
  int64_t *out;
  int64_t least[MP_MAX_STREAMS], most[MP_MAX_STREAMS];
  mp_chunk_tally *tally;
} mp_line_sink;

// It sees no blank line, keeps no state, and runs on several threads.
typedef void mp_line_parser(const void *context, mp_cursor *line, mp_line_sink *sink);

static inline void mp_sink_put(mp_line_sink *sink, int stream, int64_t value) {
  const int64_t at = sink->counts[stream]++ - sink->first;
  sink->least[stream] = MP_MIN(sink->least[stream], value);
  sink->most[stream] = MP_MAX(sink->most[stream], value);
  if (stream == sink->wanted && at >= 0 && at < sink->count)
    sink->out[at] = value;
}

static inline void mp_sink_put_real(mp_line_sink *sink, int stream, double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  mp_sink_put(sink, stream, bits);
}

// Counts values without converting them, for a stream that is not the wanted one.
static inline void mp_sink_skip(mp_line_sink *sink, int stream, int64_t count) {
  sink->counts[stream] += count;
  sink->least[stream] = INT64_MIN;
  sink->most[stream] = INT64_MAX;
}

// Gives the index a note of this place, such as a keyword's. It acts only while counting.
void mp_sink_note(mp_line_sink *sink, const mp_cursor *place);

typedef struct {
  mp_text_index index;
  mp_line_parser *parse;
  const void *context;
  // Of each stream of integers. A stream with one value throughout is never read again.
  int64_t least[MP_MAX_STREAMS], most[MP_MAX_STREAMS];
} mp_lines;

// Collective. Indexes the lines of `file`, which may be narrowed to a part. The source owns the
// result, and `context` must last as long.
const mp_lines *mp_lines_index(mp_source *source, mp_text_file file, mp_line_parser *parse,
                               const void *context);

// A stream's values, as MP_INT64 or MP_FLOAT64.
const mp_dataset *mp_lines_dataset(const mp_lines *lines, const char *label, int stream,
                                   mp_number_type type);

// A copy of the text from a note to the end of its line.
char *mp_lines_read_note(const mp_lines *lines, const mp_text_place *note);
