#include "io/formats/gmsh/table.h"

#include "kernels/base/host.h"
#include "kernels/base/search.h"

#include <stdlib.h>

// Where some rows of a piece go. The first and last may be wanted only in part.
typedef struct {
  int64_t *out, count;
  int64_t at; // The place in `out` of the first row, which may be negative.
} destination;

static void read_words(mp_gmsh_scanner *scanner, const mp_gmsh_piece *piece, int64_t rows,
                       bool are_real, destination to) {
  for (int64_t row = 0; row < rows; row++, to.at += piece->columns) {
    for (int64_t column = 0; column < piece->columns; column++) {
      union {
        int64_t bits;
        double real;
      } value;
      mp_cursor *word = mp_gmsh_take_word(scanner);
      if (!word || !(are_real ? mp_cursor_read_real(word, &value.real)
                              : mp_cursor_read_integer(word, &value.bits)))
        return;
      const int64_t at = to.at + (piece->places ? piece->places[column] : column);
      if (at >= 0 && at < to.count)
        to.out[at] = value.bits;
    }
    scanner->position += piece->stride - piece->columns;
  }
}

static inline void decode_rows(const char *bytes, mp_gmsh_piece piece, int64_t rows, int64_t width,
                               bool is_swapped, destination to) {
  for (int64_t row = 0; row < rows; row++, to.at += piece.columns)
    for (int64_t column = 0; column < piece.columns; column++) {
      const int64_t at = to.at + (piece.places ? piece.places[column] : column);
      if ((uint64_t)at < (uint64_t)to.count)
        to.out[at] = mp_gmsh_decode(bytes + row * piece.stride + column * width, width, is_swapped);
    }
}

static void read_bytes(mp_gmsh_scanner *scanner, const mp_gmsh_piece *piece, int64_t rows,
                       int64_t width, destination to) {
  const bool is_swapped = scanner->encoding->is_swapped;
  const char *bytes =
      mp_gmsh_take_bytes(scanner, (rows - 1) * piece->stride + piece->columns * width);
  if (bytes && width == 8 && !is_swapped) // The usual case gets a loop of its own.
    decode_rows(bytes, *piece, rows, 8, false, to);
  else if (bytes)
    decode_rows(bytes, *piece, rows, width, is_swapped, to);
}

static const mp_gmsh_piece *find_piece(const mp_gmsh_table *table, int64_t value) {
  return MP_FIND_RUN(table->pieces, table->piece_count, first, value);
}

static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  enum { BATCH_POSITIONS = 64 << 10 };
  const mp_gmsh_table *table = (const mp_gmsh_table *)dataset;
  MP_GMSH_SCRATCH mp_gmsh_scanner scanner = {.encoding = table->encoding};
  for (int64_t next = first; next < first + count && !mp_failed();) {
    const mp_gmsh_piece *piece = find_piece(table, next);
    const int64_t row = (next - piece->first) / piece->columns;
    const int64_t end =
        MP_MIN((first + count - 1 - piece->first) / piece->columns + 1, piece->rows);
    const int64_t rows = MP_MIN(end - row, 1 + BATCH_POSITIONS / piece->stride);
    const destination to = {out, count, piece->first + row * piece->columns - first};
    scanner.position = piece->position + row * piece->stride;
    if (table->encoding->words)
      read_words(&scanner, piece, rows, table->number == MP_GMSH_REAL, to);
    else
      read_bytes(&scanner, piece, rows, mp_gmsh_width(table->encoding, table->number), to);
    next = piece->first + (row + rows) * piece->columns;
  }
  return !mp_failed();
}

static void release(mp_dataset *dataset) {
  free(((mp_gmsh_table *)dataset)->pieces);
}

mp_gmsh_table *mp_gmsh_table_new(const mp_gmsh_encoding *encoding, const char *name,
                                 mp_gmsh_number number) {
  static const mp_dataset_kind kind = {.read_values = read_values, .release = release};
  MP_HOST_SCRATCH char *label = mp_format("%s: %s", encoding->file.file->path, name);
  mp_gmsh_table *table = mp_dataset_new(encoding->file.pool, &kind, sizeof *table, label);
  table->encoding = encoding;
  table->number = number;
  table->dataset.type = number == MP_GMSH_REAL ? MP_FLOAT64 : MP_INT64;
  table->dataset.is_parallel = true;
  mp_dataset_set_shape(&table->dataset, 1, (int64_t[]){0});
  return table;
}

static bool continues(const mp_gmsh_piece *last, const mp_gmsh_piece *piece) {
  return last->position + last->rows * last->stride == piece->position &&
         last->stride == piece->stride && last->columns == piece->columns &&
         last->places == piece->places;
}

void mp_gmsh_table_add(mp_gmsh_table *table, mp_gmsh_piece piece) {
  if (piece.rows == 0 || mp_failed())
    return;
  piece.first = table->dataset.rows;
  if (table->piece_count > 0 && continues(&table->pieces[table->piece_count - 1], &piece))
    table->pieces[table->piece_count - 1].rows += piece.rows;
  else
    *MP_APPEND(table->pieces, table->piece_count) = piece;
  mp_dataset_set_shape(&table->dataset, 1, (int64_t[]){piece.first + piece.rows * piece.columns});
}
