// A text as one long run of words, whatever its lines, from which tables of numbers are read.
#pragma once

#include "io/text/chunks.h"

// Collective. Indexes the words of `file`, which may be narrowed to a part. They are stream 0. Each
// word that starts with `mark` gets a note, unless that is 0. The source owns the result.
const mp_text_index *mp_words_index(mp_source *source, mp_text_file file, char mark);

// A word's address in the file; or the end, if there are too few.
int64_t mp_words_locate(const mp_text_index *words, int64_t word);

// `rows` rows of `columns` numbers, which start `stride` words apart.
typedef struct {
  int64_t first_word, rows, columns, stride;
  mp_number_type type; // MP_INT64, MP_FLOAT32 or MP_FLOAT64.
} mp_word_table;

// Fails and returns NULL if the text is too short for the table.
const mp_dataset *mp_words_dataset(const mp_text_index *words, const char *label,
                                   mp_word_table table);
