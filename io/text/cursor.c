#include "io/text/cursor.h"

#include "io/report/report.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <strings.h>

mp_text_file mp_text_file_open(mp_dataset_pool *pool, const char *path) {
  mp_text_file text = {pool, .file = mp_input_files_add(&pool->files, path)};
  text.end = text.file ? text.file->status.st_size : 0;
  char mark[3];
  if (text.end >= 3 && mp_input_files_read(&pool->files, text.file, 0, sizeof mark, mark) &&
      memcmp(mark, "\xef\xbb\xbf", sizeof mark) == 0)
    text.start = 3;
  return text;
}

char *mp_cursor_load(mp_cursor *text, const mp_text_file *file, int64_t start, int64_t end) {
  end = MP_MIN(end, file->end);
  const size_t bytes = (size_t)MP_MAX(end - start, 0);
  char *buffer = bytes > 1 << 20 ? mp_host_alloc_large(bytes) : mp_host_alloc_unset(bytes + 1);
  const bool is_read = buffer && bytes > 0 &&
                       mp_input_files_read(&file->pool->files, file->file, start, bytes, buffer);
  *text = (mp_cursor){file, buffer, is_read ? buffer + bytes : buffer, end};
  return buffer;
}

// Lines are counted only when something is wrong, so that reading need not.
static int64_t find_line(const mp_text_file *file, int64_t address) {
  enum { STEP = 1 << 20 };
  int64_t line_feeds = 0, returns = 0;
  for (int64_t start = 0; start < address && !mp_failed(); start += STEP) {
    mp_cursor text;
    MP_HOST_SCRATCH char *buffer =
        mp_cursor_load(&text, file, start, MP_MIN(start + STEP, address));
    for (const char *at = buffer; at < text.end; at++) {
      line_feeds += *at == '\n';
      returns += *at == '\r';
    }
  }
  return 1 + MP_MAX(line_feeds, returns);
}

bool mp_text_file_refuse(const mp_text_file *file, int64_t address, const char *format, ...) {
  if (mp_failed())
    return false;
  char cause[512];
  MP_FORMAT_INTO(cause, format);
  return mp_fail(MP_BAD_INPUT, "%s, line %" PRId64 ": %s", file->file->path,
                 find_line(file, address), cause);
}

static void cut_front(mp_cursor *text, const char *stop, mp_cursor *front) {
  *front = (mp_cursor){text->file, text->at, stop, text->end_address - (text->end - stop)};
  text->at = stop;
}

bool mp_cursor_next_word(mp_cursor *text, mp_cursor *word) {
  const bool has_word = mp_cursor_has_word(text);
  mp_cursor rest = *text;
  mp_cursor_skip_word(&rest);
  cut_front(text, rest.at, word);
  return has_word;
}

bool mp_cursor_next_line(mp_cursor *text, mp_cursor *line) {
  const bool has_word = mp_cursor_has_word(text);
  const char *stop = text->at;
  while (stop < text->end && *stop != '\n' && *stop != '\r')
    stop++;
  cut_front(text, stop, line);
  return has_word;
}

bool mp_cursor_take(mp_cursor *text, const char *word) {
  if (!mp_cursor_has_word(text) || (*text->at | 0x20) != (*word | 0x20))
    return false;
  const size_t length = strlen(word), left = (size_t)(text->end - text->at);
  if (left < length || strncasecmp(text->at, word, length) != 0 ||
      (left > length && !mp_is_blank(text->at[length])))
    return false;
  text->at += length;
  return true;
}

char *mp_cursor_rest(const mp_cursor *text) {
  mp_cursor rest = *text;
  while (mp_cursor_has_word(&rest) && mp_is_blank(rest.end[-1]))
    rest.end--;
  return mp_format("%.*s", (int)(rest.end - rest.at), rest.at ? rest.at : "");
}

char *mp_cursor_name(const mp_cursor *text) {
  MP_HOST_SCRATCH char *given = mp_cursor_rest(text);
  json_auto_t *name = mp_json_text(given);
  if (strcmp(json_string_value(name), given) != 0)
    mp_warn("the name \"%s\" is not in UTF-8; save the file so, to keep its other letters",
            json_string_value(name));
  return mp_text_copy(json_string_value(name));
}

bool mp_cursor_refuse_word(const mp_cursor *text, const char *wanted) {
  enum { MOST_SHOWN = 40 };
  mp_cursor rest = *text, word;
  if (!mp_cursor_next_word(&rest, &word))
    return MP_CURSOR_REFUSE(text, "%s is missing", wanted);
  return MP_CURSOR_REFUSE(&word, "\"%.*s\" is not %s", (int)MP_MIN(word.end - word.at, MOST_SHOWN),
                          word.at, wanted);
}
