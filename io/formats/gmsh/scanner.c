#include "io/formats/gmsh/scanner.h"

#include "io/text/words.h"
#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_WINDOW = 4096, LONGEST_LINE = 2048 };

void mp_gmsh_scanner_free(mp_gmsh_scanner *scanner) {
  mp_host_free_variable((void *)&scanner->window_buffer);
  free(scanner->line_buffer);
}

bool mp_gmsh_refuse(const mp_gmsh_scanner *scanner, const char *format, ...) {
  const mp_gmsh_encoding *encoding = scanner->encoding;
  char cause[512];
  MP_FORMAT_INTO(cause, format);
  if (!encoding->words || mp_failed())
    return mp_fail(MP_BAD_INPUT, "%s, byte %" PRId64 ": %s", encoding->file.file->path,
                   scanner->position, cause);
  return mp_text_file_refuse(&encoding->file,
                             mp_words_locate(encoding->words, MP_MAX(scanner->position - 1, 0)),
                             "%s", cause);
}

static int64_t count_left(const mp_gmsh_scanner *scanner) {
  const mp_gmsh_encoding *encoding = scanner->encoding;
  return (encoding->words ? mp_text_index_total(encoding->words, 0) : encoding->file.end) -
         scanner->position;
}

static bool has_left(const mp_gmsh_scanner *scanner, int64_t count) {
  return !mp_failed() && (count <= count_left(scanner) ||
                          mp_gmsh_refuse(scanner, "the file ends early; copy or write it again"));
}

static bool load_window(mp_gmsh_scanner *scanner, int64_t start, int64_t end) {
  mp_host_free_variable((void *)&scanner->window_buffer);
  scanner->window_buffer = mp_cursor_load(&scanner->window, &scanner->encoding->file, start, end);
  scanner->window_end = 0;
  return !mp_failed();
}

const char *mp_gmsh_take_bytes(mp_gmsh_scanner *scanner, int64_t count) {
  const int64_t first = scanner->position;
  if (first < scanner->window_first || first + count > scanner->window_end) {
    if (!has_left(scanner, count) ||
        !load_window(scanner, first, first + MP_MAX(count, LEAST_WINDOW)))
      return NULL;
    scanner->window_first = first;
    scanner->window_end = scanner->window.end_address;
  }
  scanner->position += count;
  return scanner->window.at + (first - scanner->window_first);
}

static bool reach_word(mp_gmsh_scanner *scanner) {
  const int64_t word = scanner->position;
  if (word < scanner->window_first || word >= scanner->window_end) {
    if (!has_left(scanner, 1))
      return false;
    const mp_text_place *chunk = mp_text_index_find(scanner->encoding->words, 0, word);
    if (!load_window(scanner, chunk->address, chunk[1].address))
      return false;
    scanner->window_first = chunk->counts[0];
    scanner->window_end = chunk[1].counts[0];
  }
  mp_cursor text = scanner->window; // A copy stays in registers.
  for (int64_t left = word - scanner->window_first; left > 0; left--)
    mp_cursor_skip_word(&text);
  mp_cursor_has_word(&text);
  scanner->window.at = text.at;
  scanner->window_first = word;
  return true;
}

mp_cursor *mp_gmsh_take_word(mp_gmsh_scanner *scanner) {
  if (!reach_word(scanner))
    return NULL;
  scanner->window_first = ++scanner->position;
  return &scanner->window;
}

int64_t mp_gmsh_address(mp_gmsh_scanner *scanner) {
  if (!scanner->encoding->words)
    return scanner->position;
  return count_left(scanner) > 0 && reach_word(scanner) ? mp_cursor_address(&scanner->window)
                                                        : scanner->encoding->file.end;
}

int64_t mp_gmsh_read_integer(mp_gmsh_scanner *scanner, mp_gmsh_number number) {
  const mp_gmsh_encoding *encoding = scanner->encoding;
  if (mp_failed())
    return 0;
  if (encoding->words) {
    int64_t value;
    mp_cursor *word = mp_gmsh_take_word(scanner);
    return word && mp_cursor_read_integer(word, &value) ? value : 0;
  }
  const int64_t width = mp_gmsh_width(encoding, number);
  const char *bytes = mp_gmsh_take_bytes(scanner, width);
  return bytes ? mp_gmsh_decode(bytes, width, encoding->is_swapped) : 0;
}

static bool check_count(const mp_gmsh_scanner *scanner, int64_t rows, int64_t stride,
                        const char *what) {
  return !mp_failed() &&
         ((rows >= 0 && rows <= MP_MIN(count_left(scanner) / stride, MP_ABSURD_COUNT)) ||
          mp_gmsh_refuse(scanner, "%" PRId64 " %s should follow, but the file has no room for them",
                         rows, what));
}

int64_t mp_gmsh_read_count(mp_gmsh_scanner *scanner, int64_t stride, const char *what) {
  const int64_t count = mp_gmsh_read_integer(scanner, MP_GMSH_SIZE);
  return check_count(scanner, count, stride, what) ? count : 0;
}

int64_t mp_gmsh_pass_rows(mp_gmsh_scanner *scanner, int64_t rows, int64_t stride,
                          const char *what) {
  const int64_t first = scanner->position;
  if (check_count(scanner, rows, stride, what))
    scanner->position += rows * stride;
  return first;
}

void mp_gmsh_read_blocks(mp_gmsh_scanner *scanner, const mp_gmsh_block_section *section,
                         void *context) {
  MP_HOST_SCRATCH char *what = mp_format("blocks of %s", section->rows);
  const int64_t blocks = mp_gmsh_read_count(scanner, 4, what);
  const int64_t declared = mp_gmsh_read_count(scanner, section->least_stride, section->rows);
  mp_gmsh_pass_rows(scanner, 2, mp_gmsh_width(scanner->encoding, MP_GMSH_SIZE), "bounds of tags");
  int64_t found = 0;
  for (int64_t block = 0; block < blocks && !mp_failed(); block++)
    found += section->read_block(scanner, context);
  if (found != declared)
    mp_gmsh_refuse(scanner, "%s declares %" PRId64 " %s, but its blocks have %" PRId64,
                   section->name, declared, section->rows, found);
}

// Binary numbers may follow the line's end, and may look like blanks.
static int64_t find_next_line(const mp_cursor *rest) {
  const int64_t left = rest->end - rest->at;
  return mp_cursor_address(rest) +
         (left > 1 && rest->at[0] == '\r' && rest->at[1] == '\n' ? 2 : left > 0);
}

mp_cursor mp_gmsh_read_line(mp_gmsh_scanner *scanner) {
  const mp_text_file *file = &scanner->encoding->file;
  mp_cursor text, line = {file, .end_address = file->end};
  for (int64_t start = mp_gmsh_address(scanner); start < file->end && !mp_failed();) {
    free(scanner->line_buffer);
    scanner->line_buffer = mp_cursor_load(&text, file, start, start + 2 * (int64_t)LONGEST_LINE);
    mp_cursor_has_word(&text);
    if (mp_cursor_address(&text) - start <= LONGEST_LINE && mp_cursor_next_line(&text, &line))
      break;
    start = mp_cursor_address(&text);
  }
  if (!scanner->encoding->words)
    scanner->position = line.at < line.end ? find_next_line(&text) : file->end;
  for (text = line; scanner->encoding->words && mp_cursor_skip_word(&text);)
    scanner->position++;
  return line;
}

int64_t mp_gmsh_read_count_line(mp_gmsh_scanner *scanner, const char *what) {
  mp_cursor line = mp_gmsh_read_line(scanner);
  int64_t count;
  return mp_cursor_read_integer(&line, &count) && check_count(scanner, count, 1, what) ? count : 0;
}

char *mp_gmsh_unquote(const mp_cursor *line) {
  MP_HOST_SCRATCH char *text = mp_cursor_name(line);
  char *last = strrchr(text, '"');
  if (text[0] != '"' || last == text)
    return mp_text_copy(text);
  *last = '\0';
  return mp_text_copy(text + 1);
}

// The index has a note of every word that starts with "$".
static bool skip_to_word(mp_gmsh_scanner *scanner, const char *end) {
  const mp_text_index *words = scanner->encoding->words;
  int low = 0;
  for (int high = words->note_count; low < high;) {
    const int middle = low + (high - low) / 2;
    if (words->notes[middle].counts[0] < scanner->position)
      low = middle + 1;
    else
      high = middle;
  }
  for (; low < words->note_count; low++) {
    scanner->position = words->notes[low].counts[0];
    if (!reach_word(scanner))
      return false;
    mp_cursor word = scanner->window;
    if (mp_cursor_take(&word, end))
      return true;
  }
  return false;
}

static bool skip_to_bytes(mp_gmsh_scanner *scanner, const char *end) {
  const int64_t length = (int64_t)strlen(end);
  while (count_left(scanner) >= length) {
    const int64_t count = MP_MIN(count_left(scanner), LEAST_WINDOW + length);
    const char *bytes = mp_gmsh_take_bytes(scanner, count);
    if (!bytes)
      return false;
    const char *found = memmem(bytes, (size_t)count, end, (size_t)length);
    scanner->position -= found ? bytes + count - found : length - 1;
    if (found)
      return true;
  }
  return false;
}

bool mp_gmsh_skip_to(mp_gmsh_scanner *scanner, const char *end) {
  const int64_t start = scanner->position;
  if (scanner->encoding->words ? skip_to_word(scanner, end) : skip_to_bytes(scanner, end))
    return true;
  scanner->position = start;
  return mp_gmsh_refuse(scanner, "this section has no %.60s; copy or write the file again", end);
}
