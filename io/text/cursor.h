// Reading a stretch of a text file by lines and words. A line ends at LF or CR, and every byte up
// to the space separates words. A failure names the file and the line.
#pragma once

#include "io/dataset/dataset.h"
#include "io/text/decimal.h"
#include "kernels/base/status.h"

typedef struct {
  mp_dataset_pool *pool;
  const mp_input_file *file;
  int64_t start, end; // The start is past a byte order mark.
} mp_text_file;

// Lists the file in the pool. `file` is NULL after a failure.
mp_text_file mp_text_file_open(mp_dataset_pool *pool, const char *path);

// Fails as bad input, with the line that holds this byte. Returns false.
bool mp_text_file_refuse(const mp_text_file *file, int64_t address, const char *format, ...)
    MP_PRINTF(3);

typedef struct {
  const mp_text_file *file;
  const char *at, *end;
  int64_t end_address; // In the file.
} mp_cursor;

// Points a cursor at the bytes in [start, end), or as many as the file has. Returns their buffer,
// for an MP_HOST_SCRATCH variable. After a failure the cursor is empty.
char *mp_cursor_load(mp_cursor *text, const mp_text_file *file, int64_t start, int64_t end);

// A cursor over a string. It has no file, so it cannot name a line in a failure.
static inline mp_cursor mp_cursor_of_text(const char *text) {
  return (mp_cursor){.at = text, .end = text + strlen(text)};
}

static inline int64_t mp_cursor_address(const mp_cursor *text) {
  return text->end_address - (text->end - text->at);
}

#define MP_CURSOR_REFUSE(text, ...)                                                                \
  mp_text_file_refuse((text)->file, mp_cursor_address(text), __VA_ARGS__)

static inline bool mp_is_blank(char byte) {
  return (unsigned char)byte <= ' ';
}

// Skips to the next word. Returns whether there is one.
static inline bool mp_cursor_has_word(mp_cursor *text) {
  while (text->at < text->end && mp_is_blank(*text->at))
    text->at++;
  return text->at < text->end;
}

// Passes over a word. Returns whether there was one.
static inline bool mp_cursor_skip_word(mp_cursor *text) {
  const bool has_word = mp_cursor_has_word(text);
  while (text->at < text->end && !mp_is_blank(*text->at))
    text->at++;
  return has_word;
}

// Cuts off the next word. Returns false at the end.
bool mp_cursor_next_word(mp_cursor *text, mp_cursor *word);

// Cuts off the next line that has a word. Returns false at the end.
bool mp_cursor_next_line(mp_cursor *text, mp_cursor *line);

// Passes over the next word if it is this one, in any letter case.
bool mp_cursor_take(mp_cursor *text, const char *word);

// A copy of what is left, without the blanks at its ends.
char *mp_cursor_rest(const mp_cursor *text);

// As mp_cursor_rest, but in UTF-8, as reports and outputs need names. Warns if that changes it.
char *mp_cursor_name(const mp_cursor *text);

// Fails, as the next word is not `wanted`. Returns false.
bool mp_cursor_refuse_word(const mp_cursor *text, const char *wanted);

// Moves to `stop`, where a parser has ended, if the word ends there too. Otherwise it fails.
static inline bool mp_cursor_end_word(mp_cursor *text, const char *stop, const char *wanted) {
  if (!stop || (stop < text->end && !mp_is_blank(*stop)))
    return mp_cursor_refuse_word(text, wanted);
  text->at = stop;
  return true;
}

// The rest read the next word as a number, or fail and return false.

static inline bool mp_cursor_read_integer(mp_cursor *text, int64_t *value) {
  mp_cursor_has_word(text);
  return mp_cursor_end_word(text, mp_parse_integer(text->at, text->end, value), "a whole number");
}

static inline bool mp_cursor_read_real(mp_cursor *text, double *value) {
  mp_cursor_has_word(text);
  return mp_cursor_end_word(text, mp_parse_real(text->at, text->end, value), "a number");
}

static inline bool mp_cursor_read_float(mp_cursor *text, float *value) {
  mp_cursor_has_word(text);
  return mp_cursor_end_word(text, mp_parse_float(text->at, text->end, value), "a number");
}
