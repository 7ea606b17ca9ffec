// An index of a text that no rank reads whole. The text is cut into chunks, and each rank counts
// what its share of them holds. All ranks then know where every chunk starts and how many values
// lie before it, so that any thread can read any values. lines.h and words.h are built on it.
#pragma once

#include "io/source/source.h"
#include "io/text/cursor.h"

enum { MP_MAX_STREAMS = 6, MP_LONGEST_LINE = 64 << 20 };

// A place in a text, with the number of values of each stream that lie before it.
typedef struct {
  int64_t address, counts[MP_MAX_STREAMS];
} mp_text_place;

// What a chunk holds. The counts of its notes are from the chunk's start.
typedef struct {
  int64_t counts[MP_MAX_STREAMS];
  mp_text_place *notes;
  int note_count;
} mp_chunk_tally;

typedef void mp_chunk_counter(void *context, mp_cursor *chunk, mp_chunk_tally *tally);

// The source owns its arrays.
typedef struct {
  mp_text_file file;
  mp_text_place *chunks; // One more than there are: the last is the end, and so has the totals.
  mp_text_place *notes;
  int chunk_count, note_count;
} mp_text_index;

// Collective. Chunks are cut between lines, or with `by_words` at any blank. `count` runs on
// several threads.
mp_text_index mp_text_index_create(mp_source *source, mp_text_file file, bool by_words,
                                   mp_chunk_counter *count, void *context);

static inline int64_t mp_text_index_total(const mp_text_index *index, int stream) {
  return index->chunks[index->chunk_count].counts[stream];
}

// The chunk that holds a value, which must exist.
const mp_text_place *mp_text_index_find(const mp_text_index *index, int stream, int64_t value);
