// Reading a gmsh file's numbers and lines, whether it is text or binary. A position counts words in
// the one and bytes in the other, so in both a table's length follows from its header.
#pragma once

#include "io/text/chunks.h"

typedef struct {
  mp_text_file file;
  const mp_text_index *words; // NULL for a binary file.
  int size_bytes;
  bool is_swapped;
} mp_gmsh_encoding;

// A number, by its type in a binary file: int, size_t or double.
typedef enum { MP_GMSH_INT, MP_GMSH_SIZE, MP_GMSH_REAL } mp_gmsh_number;

// How many positions it takes.
static inline int64_t mp_gmsh_width(const mp_gmsh_encoding *encoding, mp_gmsh_number number) {
  if (encoding->words)
    return 1;
  return number == MP_GMSH_INT ? 4 : number == MP_GMSH_SIZE ? encoding->size_bytes : 8;
}

// A binary number of 4 or 8 bytes. A real comes as its bits.
static inline int64_t mp_gmsh_decode(const char *bytes, int64_t width, bool is_swapped) {
  if (width == 4) {
    uint32_t narrow;
    memcpy(&narrow, bytes, sizeof narrow);
    return (int32_t)(is_swapped ? __builtin_bswap32(narrow) : narrow);
  }
  uint64_t wide;
  memcpy(&wide, bytes, sizeof wide);
  return (int64_t)(is_swapped ? __builtin_bswap64(wide) : wide);
}

// It keeps a window of the file, so that many small blocks share a read. After a failure it gives
// zeros and empty lines.
typedef struct {
  const mp_gmsh_encoding *encoding;
  int64_t position; // May be set.
  mp_cursor window;
  int64_t window_first, window_end; // The positions of the window's `at` and `end`.
  char *window_buffer, *line_buffer;
} mp_gmsh_scanner;

void mp_gmsh_scanner_free(mp_gmsh_scanner *scanner);
#define MP_GMSH_SCRATCH __attribute__((cleanup(mp_gmsh_scanner_free)))

// Fails as bad input, with the line or byte that the scanner has reached. Returns false.
bool mp_gmsh_refuse(const mp_gmsh_scanner *scanner, const char *format, ...) MP_PRINTF(2);

// The byte at which the next item starts.
int64_t mp_gmsh_address(mp_gmsh_scanner *scanner);

// Binary. The next bytes, which last until the next call; or NULL.
const char *mp_gmsh_take_bytes(mp_gmsh_scanner *scanner, int64_t count);

// Text. The window, at the next word, which the caller must pass over; or NULL.
mp_cursor *mp_gmsh_take_word(mp_gmsh_scanner *scanner);

int64_t mp_gmsh_read_integer(mp_gmsh_scanner *scanner, mp_gmsh_number number);

// Reads a count of rows, as a size_t. Fails unless the rest of the file has room for that many rows
// of `stride` positions.
int64_t mp_gmsh_read_count(mp_gmsh_scanner *scanner, int64_t stride, const char *what);

// Passes over rows of `stride` positions, or fails. Returns the position of the first.
int64_t mp_gmsh_pass_rows(mp_gmsh_scanner *scanner, int64_t rows, int64_t stride, const char *what);

// A section of version 4.1 that is a list of blocks.
typedef struct {
  const char *name, *rows; // For messages, such as "$Nodes" and "nodes".
  int64_t least_stride;    // No row takes fewer positions.
  int64_t (*read_block)(mp_gmsh_scanner *scanner, void *context); // Returns its number of rows.
} mp_gmsh_block_section;

// Reads the section's header and blocks. Fails unless they agree on the number of rows.
void mp_gmsh_read_blocks(mp_gmsh_scanner *scanner, const mp_gmsh_block_section *section,
                         void *context);

// The next line that has a word, which lasts until the next call. It is empty at the file's end.
mp_cursor mp_gmsh_read_line(mp_gmsh_scanner *scanner);

// A count on a line of its own, which is text in binary files too.
int64_t mp_gmsh_read_count_line(mp_gmsh_scanner *scanner, const char *what);

// A copy of what is left of a line, without its quotes.
char *mp_gmsh_unquote(const mp_cursor *line);

// Moves to the line `end`, such as "$EndNodes", or fails.
bool mp_gmsh_skip_to(mp_gmsh_scanner *scanner, const char *end);
