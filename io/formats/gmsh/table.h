// One dataset for numbers that lie in many blocks of a gmsh file, such as all coordinates. So
// threads share the work, and small blocks share a read, however the file is cut up.
#pragma once

#include "io/formats/gmsh/scanner.h"

// `rows` rows of `columns` numbers, which start `stride` positions apart.
typedef struct {
  int64_t position, rows, stride, columns;
  const uint8_t *places; // Of a row's numbers in the dataset's row; NULL for the same.
  int64_t first;         // Set by mp_gmsh_table_add: the place of its first number.
} mp_gmsh_piece;

typedef struct {
  mp_dataset dataset; // Flat, and of MP_FLOAT64 or MP_INT64.
  const mp_gmsh_encoding *encoding;
  mp_gmsh_number number;
  mp_gmsh_piece *pieces;
  int piece_count;
} mp_gmsh_table;

// An empty table, which the file's pool owns. `name` is for messages.
mp_gmsh_table *mp_gmsh_table_new(const mp_gmsh_encoding *encoding, const char *name,
                                 mp_gmsh_number number);

// Does nothing after a failure, so the piece may be one that did not fit in the file.
void mp_gmsh_table_add(mp_gmsh_table *table, mp_gmsh_piece piece);
