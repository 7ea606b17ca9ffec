#include "io/text/chunks.h"

#include "kernels/base/host.h"
#include "kernels/base/search.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 32 << 10, PEEK_BYTES = 256 };

typedef struct {
  mp_text_file file;
  bool by_words;
  mp_chunk_counter *count;
  void *context;
} survey;

// The first separator in [from, limit), or else `limit`.
static int64_t find_cut(const survey *s, int64_t from, int64_t limit) {
  for (int64_t step = PEEK_BYTES; from < limit && !mp_failed(); from += step, step *= 2) {
    mp_cursor text;
    MP_HOST_SCRATCH char *buffer =
        mp_cursor_load(&text, &s->file, from, MP_MIN(from + step, limit));
    for (text.at = buffer; text.at < text.end; text.at++)
      if (s->by_words ? mp_is_blank(*text.at) : *text.at == '\n' || *text.at == '\r')
        return mp_cursor_address(&text);
  }
  return limit;
}

// A chunk runs from the first separator in its stretch of the file to the first after that. If its
// stretch has none, it is empty, and has the address -1.
static void count_chunk(const survey *s, int64_t chunk, int64_t *address, mp_chunk_tally *tally) {
  const int64_t from = s->file.start + chunk * CHUNK_BYTES,
                to = MP_MIN(from + CHUNK_BYTES, s->file.end);
  const int64_t start = chunk == 0 ? from : find_cut(s, from, to);
  *address = start < to ? start : -1;
  if (start == to || mp_failed())
    return;
  const int64_t end = find_cut(s, to, MP_MIN(to + MP_LONGEST_LINE, s->file.end));
  if (end == to + MP_LONGEST_LINE) {
    mp_text_file_refuse(&s->file, to, "it is longer than %d MiB", MP_LONGEST_LINE >> 20);
    return;
  }
  mp_cursor text;
  MP_HOST_SCRATCH char *buffer = mp_cursor_load(&text, &s->file, start, end);
  if (buffer)
    s->count(s->context, &text, tally);
}

static void count_share(const survey *s, int64_t first, int count, mp_text_place *chunks,
                        mp_chunk_tally *tallies) {
  if (mp_failed())
    return;
#pragma omp parallel for schedule(dynamic, 8) if (count > 8)
  for (int at = 0; at < count; at++)
    if (!mp_failed())
      count_chunk(s, first + at, &chunks[at].address, &tallies[at]);
  if (!mp_failed() || count <= 8)
    return;
  mp_forget_failure(); // One thread counts again, to name the first bad line.
  for (int at = 0; at < count && !mp_failed(); at++) {
    free(tallies[at].notes);
    tallies[at] = (mp_chunk_tally){0};
    count_chunk(s, first + at, &chunks[at].address, &tallies[at]);
  }
}

// Turns each chunk's own counts into those of all before it, and likewise the notes'.
static void accumulate(mp_text_index *index, const mp_text_place *counted) {
  mp_text_place *chunks = index->chunks;
  chunks[index->chunk_count].address = index->file.end;
  for (int at = index->chunk_count - 1; at >= 0; at--)
    chunks[at].address = counted[at].address < 0 ? chunks[at + 1].address : counted[at].address;
  mp_text_place *note = index->notes;
  for (int at = 0; at < index->chunk_count; at++) {
    for (int stream = 0; stream < MP_MAX_STREAMS; stream++)
      chunks[at + 1].counts[stream] = chunks[at].counts[stream] + counted[at].counts[stream];
    for (; note < index->notes + index->note_count && note->address < chunks[at + 1].address;
         note++)
      for (int stream = 0; stream < MP_MAX_STREAMS; stream++)
        note->counts[stream] += chunks[at].counts[stream];
  }
}

mp_text_index mp_text_index_create(mp_source *source, mp_text_file file, bool by_words,
                                   mp_chunk_counter *count, void *context) {
  const mp_io_comm *comm = &source->comm;
  comm->compare_files(&source->pool.files);
  const int64_t all = (MP_MAX(file.end - file.start, 0) + CHUNK_BYTES - 1) / CHUNK_BYTES;
  const mp_io_share share = mp_io_share_of(comm, all);
  const int own = (int)share.count;
  MP_HOST_SCRATCH mp_text_place *chunks = MP_HOST_NEW(mp_text_place, own), *notes = NULL;
  MP_HOST_SCRATCH mp_chunk_tally *tallies = MP_HOST_NEW(mp_chunk_tally, own);
  count_share(&(survey){file, by_words, count, context}, share.first, own, chunks, tallies);
  int note_count = 0;
  for (int at = 0; at < own; at++) {
    memcpy(chunks[at].counts, tallies[at].counts, sizeof chunks[at].counts);
    for (int note = 0; note < tallies[at].note_count; note++)
      *MP_APPEND(notes, note_count) = tallies[at].notes[note];
    free(tallies[at].notes);
  }

  mp_text_index index = {.file = file};
  MP_HOST_SCRATCH mp_text_place *counted =
      comm->gather_all(chunks, own, sizeof *chunks, &index.chunk_count);
  index.notes =
      mp_source_keep(source, comm->gather_all(notes, note_count, sizeof *notes, &index.note_count));
  index.chunks = mp_source_keep(source, MP_HOST_NEW(mp_text_place, index.chunk_count + 1));
  accumulate(&index, counted);
  return index;
}

const mp_text_place *mp_text_index_find(const mp_text_index *index, int stream, int64_t value) {
  return MP_FIND_RUN(index->chunks, index->chunk_count, counts[stream], value);
}
