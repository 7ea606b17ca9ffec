#include "io/formats/ply/records.h"

#include "kernels/base/host.h"

enum { WINDOW_BYTES = 32 << 10 };

mp_ply_walk mp_ply_walk_begin(const mp_ply_table *table, int64_t start, int64_t end, int64_t row) {
  mp_ply_walk walk = {table, .end = end, .row = row};
  walk.buffer = mp_cursor_load(&walk.rest, &table->header->file, start,
                               table->header->is_text ? end : MP_MIN(start + WINDOW_BYTES, end));
  return walk;
}

void mp_ply_walk_end(mp_ply_walk *walk) {
  mp_host_free_variable((void *)&walk->buffer);
}

void mp_ply_refuse(mp_ply_walk *walk, const char *format, ...) {
  const mp_ply_header *header = walk->table->header;
  walk->is_lost = true;
  if (walk->is_guessing)
    return;
  char cause[256];
  MP_FORMAT_INTO(cause, format);
  if (header->is_text)
    MP_CURSOR_REFUSE(&walk->line, "PLY %s: %s", walk->table->element->name, cause);
  else
    mp_fail(MP_BAD_INPUT, "%s, byte %" PRId64 ": PLY %s %" PRId64 ": %s", header->file.file->path,
            mp_cursor_address(&walk->rest), walk->table->element->name, walk->row, cause);
}

static bool has_room(mp_ply_walk *walk, int64_t bytes) {
  if (bytes > walk->end - mp_cursor_address(&walk->rest))
    mp_ply_refuse(walk, "the file ends within it; it is cut short, or its header is wrong");
  return !walk->is_lost;
}

bool mp_ply_move_window(mp_ply_walk *walk, size_t bytes) {
  if (walk->rest.end - walk->rest.at >= (int64_t)bytes)
    return true;
  if (!has_room(walk, (int64_t)bytes))
    return false;
  const int64_t start = mp_cursor_address(&walk->rest);
  mp_ply_walk_end(walk);
  walk->buffer =
      mp_cursor_load(&walk->rest, walk->rest.file, start, MP_MIN(start + WINDOW_BYTES, walk->end));
  walk->is_lost = walk->rest.at == walk->rest.end;
  return !walk->is_lost;
}

static void refuse_short_line(mp_ply_walk *walk) {
  mp_ply_refuse(walk, "it has fewer numbers than the header and its lists declare");
}

void mp_ply_skip_far(mp_ply_walk *walk, mp_number_type type, int64_t count) {
  if (walk->table->header->is_text) {
    while (count > 0 && mp_cursor_skip_word(&walk->line))
      count--;
    if (count > 0)
      refuse_short_line(walk);
  } else if (has_room(walk, count * mp_ply_bytes(type))) {
    walk->rest.end_address = mp_cursor_address(&walk->rest) + count * mp_ply_bytes(type);
    walk->rest.at = walk->rest.end;
  }
}

static uint64_t parse_integer(mp_ply_walk *walk, mp_number_type type) {
  int64_t value = 0;
  walk->is_lost |= !mp_cursor_read_integer(&walk->line, &value);
  const uint64_t mask = UINT64_MAX >> (64 - 8 * mp_ply_bytes(type));
  const uint64_t shift = mp_number_is_signed(type) ? mask / 2 + 1 : 0;
  if ((uint64_t)value + shift > mask || (value < 0 && shift == 0))
    mp_ply_refuse(walk, "%" PRId64 " does not fit its type, %s", value, mp_number_name(type));
  return (uint64_t)value & mask;
}

uint64_t mp_ply_parse_bits(mp_ply_walk *walk, mp_number_type type) {
  if (!mp_cursor_has_word(&walk->line)) {
    refuse_short_line(walk);
    return 0;
  }
  if (!mp_number_is_real(type))
    return parse_integer(walk, type);
  union {
    uint64_t bits;
    double wide;
    float narrow;
  } value = {0};
  walk->is_lost |= type == MP_FLOAT64 ? !mp_cursor_read_real(&walk->line, &value.wide)
                                      : !mp_cursor_read_float(&walk->line, &value.narrow);
  return value.bits;
}

void mp_ply_count_record(mp_ply_walk *walk, int64_t *counts) {
  const mp_ply_table *table = walk->table;
  mp_ply_begin_record(walk);
  for (int at = 0; at < table->element->property_count; at++) {
    const mp_ply_property *property = &table->element->properties[at];
    const int64_t length = mp_ply_read_length(walk, property);
    mp_ply_skip(walk, property->type, length);
    if (at != table->corner_list)
      continue;
    if (!table->holds_strips && (length == 0 || length >= INT32_MAX))
      mp_ply_refuse(walk, "it has %" PRId64 " vertices", length);
    counts[MP_PLY_CORNERS] += length + table->holds_strips;
    counts[MP_PLY_TRIANGLES] += length == 3;
  }
  counts[MP_PLY_ROWS]++;
  mp_ply_end_record(walk);
}
