// Walking over an element's records, value by value, in text or in either byte order.
#pragma once

#include "io/formats/ply/header.h"
#include "io/text/chunks.h"

#include <inttypes.h>

// The streams of a table's index. Corners are the items of its list of vertices. In strips, each
// list counts one more, which stands for the break after it.
enum { MP_PLY_ROWS, MP_PLY_CORNERS, MP_PLY_TRIANGLES };

// An element, with the places of its records.
typedef struct {
  const mp_ply_header *header;
  const mp_ply_element *element;
  int corner_list; // The property that lists its vertices, or -1.
  bool holds_strips;
  mp_text_index index;
} mp_ply_table;

// After a failure it reads zeros.
typedef struct {
  const mp_ply_table *table;
  mp_cursor rest; // A whole chunk of text; or a window on binary data, which moves on to `end`.
  mp_cursor line; // What is left of a record of text.
  char *buffer;   // Of the window.
  int64_t end;
  int64_t row;      // For messages.
  bool is_guessing; // The records may not start here, so a flaw is no failure.
  bool is_lost;     // It has met a flaw.
} mp_ply_walk;

// Starts at a place in the file. mp_ply_walk_end must follow.
mp_ply_walk mp_ply_walk_begin(const mp_ply_table *table, int64_t start, int64_t end, int64_t row);
void mp_ply_walk_end(mp_ply_walk *walk);

// Fails, with the line or the record.
void mp_ply_refuse(mp_ply_walk *walk, const char *format, ...) MP_PRINTF(2);

// The slow paths of the inline functions below.
bool mp_ply_move_window(mp_ply_walk *walk, size_t bytes);
uint64_t mp_ply_parse_bits(mp_ply_walk *walk, mp_number_type type);
void mp_ply_skip_far(mp_ply_walk *walk, mp_number_type type, int64_t count);

// As mp_number_bytes, but inline: the types come in pairs of one size, and then float32.
static inline int mp_ply_bytes(mp_number_type type) {
  return mp_number_is_real(type) ? 4 << (type - MP_FLOAT32) : 1 << type / 2;
}

static inline void mp_ply_begin_record(mp_ply_walk *walk) {
  if (walk->table->header->is_text)
    mp_cursor_next_line(&walk->rest, &walk->line);
}

static inline void mp_ply_end_record(mp_ply_walk *walk) {
  if (mp_cursor_has_word(&walk->line))
    mp_ply_refuse(walk, "it has more numbers than the header declares");
  walk->row++;
}

// The next value, as mp_store_bits takes it.
static inline uint64_t mp_ply_read_bits(mp_ply_walk *walk, mp_number_type type) {
  const mp_ply_header *header = walk->table->header;
  if (header->is_text)
    return mp_ply_parse_bits(walk, type);
  const int bytes = mp_ply_bytes(type);
  uint64_t bits = 0;
  if (walk->rest.end - walk->rest.at >= (int)sizeof bits)
    memcpy(&bits, walk->rest.at, sizeof bits);
  else if (mp_ply_move_window(walk, (size_t)bytes))
    memcpy(&bits, walk->rest.at, (size_t)bytes);
  else
    return 0;
  walk->rest.at += bytes;
  const int spare = 64 - 8 * bytes;
  return (header->is_swapped ? __builtin_bswap64(bits) : bits << spare) >> spare;
}

static inline int64_t mp_ply_read_integer(mp_ply_walk *walk, mp_number_type type) {
  const uint64_t sign = mp_number_is_signed(type) ? (uint64_t)1 << (8 * mp_ply_bytes(type) - 1) : 0;
  return (int64_t)((mp_ply_read_bits(walk, type) ^ sign) - sign);
}

// How many values the next property has. For a list, that is read.
static inline int64_t mp_ply_read_length(mp_ply_walk *walk, const mp_ply_property *property) {
  const int64_t length = property->is_list ? mp_ply_read_integer(walk, property->length_type) : 1;
  if (length >= 0 && length <= UINT32_MAX)
    return length;
  mp_ply_refuse(walk, "its list %s cannot have %" PRId64 " items", property->name, length);
  return 0;
}

static inline void mp_ply_skip(mp_ply_walk *walk, mp_number_type type, int64_t count) {
  const int64_t bytes = count * mp_ply_bytes(type);
  if (!walk->table->header->is_text && bytes <= walk->rest.end - walk->rest.at)
    walk->rest.at += bytes;
  else
    mp_ply_skip_far(walk, type, count);
}

// Passes over a record, and adds it to the counts of the streams.
void mp_ply_count_record(mp_ply_walk *walk, int64_t *counts);
