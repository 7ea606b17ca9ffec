#include "io/text/words.h"

#include "kernels/base/host.h"

#include <inttypes.h>

static int64_t count_words(const char *text, int64_t bytes) {
  int32_t count = bytes > 0 && !mp_is_blank(text[0]);
  for (int64_t at = 1; at < bytes; at++)
    count += mp_is_blank(text[at - 1]) > mp_is_blank(text[at]);
  return count;
}

static void count_chunk(void *mark, mp_cursor *chunk, mp_chunk_tally *tally) {
  const char *start = chunk->at, *counted = start, byte = *(const char *)mark;
  for (const char *at = start; byte && (at = memchr(at, byte, (size_t)(chunk->end - at))); at++) {
    if (at > start && !mp_is_blank(at[-1]))
      continue;
    tally->counts[0] += count_words(counted, at - counted);
    chunk->at = counted = at;
    *MP_APPEND(tally->notes, tally->note_count) =
        (mp_text_place){mp_cursor_address(chunk), {tally->counts[0]}};
  }
  tally->counts[0] += count_words(counted, chunk->end - counted);
}

const mp_text_index *mp_words_index(mp_source *source, mp_text_file file, char mark) {
  mp_text_index *words = mp_source_keep(source, MP_HOST_NEW(mp_text_index, 1));
  *words = mp_text_index_create(source, file, true, count_chunk, &mark);
  return words;
}

// Passes over whole blocks by counting, which is several times as fast as word by word.
static void skip_words(mp_cursor *text, int64_t count) {
  enum { BLOCK = 256 };
  while (count > BLOCK && text->end - text->at > BLOCK) {
    count -= count_words(text->at, BLOCK);
    text->at += BLOCK - 1;
    if (!mp_is_blank(*text->at))
      mp_cursor_skip_word(text);
  }
  for (; count > 0; count--)
    mp_cursor_skip_word(text);
}

int64_t mp_words_locate(const mp_text_index *words, int64_t word) {
  if (word >= mp_text_index_total(words, 0))
    return words->file.end;
  const mp_text_place *chunk = mp_text_index_find(words, 0, word);
  mp_cursor text;
  MP_HOST_SCRATCH char *buffer =
      mp_cursor_load(&text, &words->file, chunk->address, chunk[1].address);
  skip_words(&text, buffer ? word - chunk->counts[0] : 0);
  mp_cursor_has_word(&text);
  return mp_cursor_address(&text);
}

static bool check_table(const mp_text_index *words, const mp_word_table *table) {
  const int64_t left = mp_text_index_total(words, 0) - table->first_word;
  if (table->rows == 0 || (table->rows > 0 && table->columns > 0 && table->columns <= left &&
                           table->columns <= table->stride &&
                           table->rows - 1 <= (left - table->columns) / table->stride))
    return !mp_failed();
  return mp_text_file_refuse(&words->file, mp_words_locate(words, table->first_word),
                             "%" PRId64 " rows of %" PRId64
                             " numbers should follow, but only %" PRId64 " numbers do",
                             table->rows, table->stride, MP_MAX(left, 0));
}

static bool read_number(mp_cursor *text, mp_number_type type, void *out, int64_t at) {
  return type == MP_INT64     ? mp_cursor_read_integer(text, (int64_t *)out + at)
         : type == MP_FLOAT64 ? mp_cursor_read_real(text, (double *)out + at)
                              : mp_cursor_read_float(text, (float *)out + at);
}

static bool read_table(const mp_text_index *words, const mp_word_table *table, int64_t first,
                       int64_t count, void *out) {
  if (count == 0)
    return true;
  int64_t column = first % table->columns, done = 0;
  int64_t wanted = table->first_word + first / table->columns * table->stride + column;
  while (done < count && !mp_failed()) {
    const mp_text_place *chunk = mp_text_index_find(words, 0, wanted);
    mp_cursor text;
    MP_HOST_SCRATCH char *buffer =
        mp_cursor_load(&text, &words->file, chunk->address, chunk[1].address);
    for (int64_t next = chunk->counts[0]; buffer && done < count && wanted < chunk[1].counts[0];) {
      if (wanted > next)
        skip_words(&text, wanted - next);
      if (!read_number(&text, table->type, out, done++))
        return false;
      next = ++wanted;
      if (++column == table->columns) {
        column = 0;
        wanted += table->stride - table->columns;
      }
    }
  }
  return !mp_failed();
}

typedef struct {
  mp_dataset dataset;
  const mp_text_index *words;
  mp_word_table table;
} word_dataset;

static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const word_dataset *self = (const word_dataset *)dataset;
  return read_table(self->words, &self->table, first, count, out);
}

const mp_dataset *mp_words_dataset(const mp_text_index *words, const char *label,
                                   mp_word_table table) {
  static const mp_dataset_kind kind = {.read_values = read_values};
  if (!check_table(words, &table))
    return NULL;
  word_dataset *self = mp_dataset_new(words->file.pool, &kind, sizeof *self, label);
  self->words = words;
  self->table = table;
  self->dataset.type = table.type;
  self->dataset.is_parallel = true;
  mp_dataset_set_shape(&self->dataset, 2, (int64_t[]){table.rows, table.columns});
  return &self->dataset;
}
