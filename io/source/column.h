// A column presents one of a mesh's arrays as if it were stored whole, in one type. Its segments
// say where each run of rows is in the file, and their readers convert and check it.
#pragma once

#include "io/dataset/dataset.h"

typedef struct mp_column mp_column;
typedef struct mp_segment mp_segment;

// Fills `out` with `rows` rows, from the segment's row `first` on.
typedef void mp_segment_reader(const mp_column *column, const mp_segment *segment, int64_t first,
                               int64_t rows, void *out);

struct mp_segment {
  mp_segment_reader *read;
  int64_t rows;
  const mp_dataset *dataset;
  int64_t dataset_row;        // Where the segment starts in it.
  int64_t base, limit, shift; // Parameters of the reader; see each one below.
  const void *more[2];        // Likewise.
  int64_t column_row;         // Set by mp_column_append.
};

struct mp_column {
  mp_number_type type;
  int components;
  int64_t rows;
  mp_segment *segments;
  int segment_count;
};

// The dataset's values as they are.
mp_segment_reader mp_read_values;

// Finite coordinates, `limit` a point: 3, or 2 with z = 0.
mp_segment_reader mp_read_coordinates;

// Vertex ids in [base, base + limit), renumbered to start at `shift`.
mp_segment_reader mp_read_vertex_ids;

// Differences of rows + 1 offsets, which must rise from 0 to `limit`.
mp_segment_reader mp_read_lengths;

// Cell types, which must be known ones. more[0] is the path of the mesh's file, for messages.
mp_segment_reader mp_read_cell_types;

// `shift` for every value of a uint8 or int32 column. A dataset serves only in messages.
mp_segment_reader mp_read_constant;

// The fill value, which has all bits set: NaN, -1, or an unsigned type's largest.
mp_segment_reader mp_read_fill;

// Checks `count` ids and renumbers them, as mp_read_vertex_ids does. `first` is for the message.
void mp_adopt_vertex_ids(const mp_segment *segment, int64_t first, int64_t count, int64_t *ids);

void mp_column_append(mp_column *column, mp_segment segment);
void mp_column_free(mp_column *column);

static inline size_t mp_column_row_bytes(const mp_column *column) {
  return (size_t)column->components * mp_number_bytes(column->type);
}

// Reads rows from whichever segments hold them.
void mp_column_read(const mp_column *column, int64_t first, int64_t rows, void *out);

// "file: /dataset, row N".
char *mp_column_locate(const mp_column *column, int64_t row);

// For a message about a cell type that meshpipe does not read, as in "an empty cell".
const char *mp_name_of_unread_type(int64_t type);
