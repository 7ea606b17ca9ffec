#include "io/column.h"

#include "kernels/cell_types.h"
#include "kernels/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void mp_read_values(const mp_column *column, const mp_segment *segment, int64_t first, int64_t rows,
                    void *out) {
  mp_dataset_read(segment->dataset, segment->dataset_row + first, rows, column->type, out);
}

void mp_read_coordinates(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, void *out) {
  mp_read_values(column, segment, first, rows, out);
  const double *coordinates = out;
  for (int64_t at = 0; at < 3 * rows && !mp_failed(); at++)
    if (!isfinite(coordinates[at]))
      mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": a coordinate is %g; points must be finite",
              segment->dataset->label, segment->dataset_row + first + at / 3, coordinates[at]);
}

void mp_read_vertex_ids(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  mp_read_values(column, segment, first, rows, out);
  if (mp_failed())
    return;
  int64_t *ids = out;
  const int64_t limit = segment->limit, shift = segment->shift;
  for (int64_t at = 0; at < rows; at++) {
    if ((uint64_t)ids[at] >= (uint64_t)limit) {
      mp_fail(MP_BAD_INPUT,
              "%s, row %" PRId64 ": vertex id %" PRId64 " is out of range; there are %" PRId64
              " points, counted from 0",
              segment->dataset->label, segment->dataset_row + first + at, ids[at], limit);
      return;
    }
    ids[at] += shift;
  }
}

static bool refuse_offset(const mp_segment *segment, int64_t row, int64_t offset) {
  return mp_fail(MP_BAD_INPUT,
                 "%s, row %" PRId64 ": offset %" PRId64
                 " is out of order; offsets must rise from 0 "
                 "to the number of connectivity ids, %" PRId64,
                 segment->dataset->label, segment->dataset_row + row, offset, segment->limit);
}

void mp_read_lengths(const mp_column *column, const mp_segment *segment, int64_t first,
                     int64_t rows, void *out) {
  (void)column;
  MP_HOST_SCRATCH int64_t *offsets = MP_HOST_NEW(int64_t, rows + 1);
  if (!mp_dataset_read(segment->dataset, segment->dataset_row + first, rows + 1, MP_INT64, offsets))
    return;
  if (offsets[0] < 0 || offsets[0] > (first == 0 ? 0 : segment->limit))
    refuse_offset(segment, first, offsets[0]);
  int32_t *lengths = out;
  for (int64_t at = 0; at < rows && !mp_failed(); at++) {
    const int64_t end = offsets[at + 1];
    if (end < offsets[at] || end > segment->limit || end - offsets[at] >= INT32_MAX)
      refuse_offset(segment, first + at + 1, end);
    else
      lengths[at] = (int32_t)(end - offsets[at]);
  }
  if (first + rows == segment->rows && offsets[rows] != segment->limit)
    refuse_offset(segment, segment->rows, offsets[rows]);
}

static void check_cell_type(const mp_segment *segment, int64_t row, int64_t type) {
  if (type < 0 || type > UINT8_MAX || mp_type_corners((int)type) == MP_UNKNOWN_TYPE)
    mp_fail(MP_BAD_INPUT,
            "%s, row %" PRId64 ": cell type %" PRId64 " is not one that meshpipe reads; it takes "
            "triangles, quads, polygons, tets, hexes, wedges and pyramids",
            segment->dataset->label, segment->dataset_row + row, type);
}

void mp_read_cell_types(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  uint8_t *types = out;
  if (segment->dataset->type == MP_UINT8) {
    mp_read_values(column, segment, first, rows, types);
    for (int64_t at = 0; at < rows && !mp_failed(); at++)
      if (at == 0 || types[at] != types[at - 1])
        check_cell_type(segment, first + at, types[at]);
    return;
  }
  // HDF5 clamps when it narrows, which would hide the stored value.
  MP_HOST_SCRATCH int64_t *wide = MP_HOST_NEW(int64_t, rows);
  mp_dataset_read(segment->dataset, segment->dataset_row + first, rows, MP_INT64, wide);
  for (int64_t at = 0; at < rows && !mp_failed(); at++) {
    check_cell_type(segment, first + at, wide[at]);
    types[at] = (uint8_t)wide[at];
  }
}

void mp_read_one_cell_type(const mp_column *column, const mp_segment *segment, int64_t first,
                           int64_t rows, void *out) {
  (void)column, (void)first;
  memset(out, (int)segment->shift, (size_t)rows);
}

void mp_column_append(mp_column *column, mp_segment segment) {
  if (segment.rows == 0)
    return;
  segment.column_row = column->rows;
  *MP_APPEND(column->segments, column->segment_count) = segment;
  column->rows += segment.rows;
}

void mp_column_free(mp_column *column) {
  free(column->segments);
  *column = (mp_column){0};
}

static const mp_segment *find_segment(const mp_column *column, int64_t row) {
  int low = 0, high = column->segment_count - 1;
  while (low < high) {
    const int middle = high - (high - low) / 2;
    if (column->segments[middle].column_row <= row)
      low = middle;
    else
      high = middle - 1;
  }
  return &column->segments[low];
}

void mp_column_read(const mp_column *column, int64_t first, int64_t rows, void *out) {
  for (int64_t done = 0; done < rows && !mp_failed();) {
    const mp_segment *segment = find_segment(column, first + done);
    const int64_t within = first + done - segment->column_row;
    const int64_t count = MP_MIN(rows - done, segment->rows - within);
    segment->read(column, segment, within, count,
                  (char *)out + (size_t)done * mp_column_row_bytes(column));
    done += count;
  }
}

char *mp_column_locate(const mp_column *column, int64_t row) {
  const mp_segment *segment = find_segment(column, row);
  return mp_format("%s, row %" PRId64, segment->dataset->label,
                   segment->dataset_row + row - segment->column_row);
}
