#include "io/source/column.h"

#include "io/source/unsupported.h"
#include "kernels/base/host.h"
#include "kernels/base/search.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void mp_read_values(const mp_column *column, const mp_segment *segment, int64_t first, int64_t rows,
                    void *out) {
  mp_dataset_read_values(segment->dataset, (segment->dataset_row + first) * column->components,
                         rows * column->components, column->type, out);
}

void mp_read_coordinates(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, void *out) {
  (void)column;
  const int64_t width = segment->limit, first_row = segment->dataset_row + first;
  double *points = out;
  mp_dataset_read_values(segment->dataset, first_row * width, rows * width, MP_FLOAT64, points);
  for (int64_t at = 0; at < rows * width && !mp_failed(); at++)
    if (!isfinite(points[at]))
      mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": a coordinate is %g; points must be finite",
              segment->dataset->label, first_row + at / width, points[at]);
  for (int64_t row = rows - 1; width == 2 && row >= 0; row--) { // Backwards, as it is in place.
    points[3 * row + 2] = 0;
    points[3 * row + 1] = points[2 * row + 1];
    points[3 * row] = points[2 * row];
  }
}

void mp_adopt_vertex_ids(const mp_segment *segment, int64_t first, int64_t count, int64_t *ids) {
  const uint64_t base = (uint64_t)segment->base, limit = (uint64_t)segment->limit;
  const int64_t shift = segment->shift;
  for (int64_t at = 0; at < count; at++) {
    const uint64_t id = (uint64_t)ids[at] - base;
    if (id >= limit) {
      mp_fail(MP_BAD_INPUT,
              "%s, row %" PRId64 ": vertex id %" PRId64 " is out of range; there are %" PRId64
              " points, counted from %" PRId64,
              segment->dataset->label, (first + at) / segment->dataset->components, ids[at],
              segment->limit, segment->base);
      return;
    }
    ids[at] = (int64_t)id + shift;
  }
}

void mp_read_vertex_ids(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  mp_read_values(column, segment, first, rows, out);
  if (!mp_failed())
    mp_adopt_vertex_ids(segment, segment->dataset_row + first, rows, out);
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

// VTK's names for its cell types that are not read.
const char *mp_name_of_unread_type(int64_t type) {
  enum {
    EMPTY = 0,
    QUADRATIC_POLYGON = 36,
    CONVEX_POINT_SET = 41,
    FIRST_BEZIER = 75,
    LAST_BEZIER = 81
  };
  return type == EMPTY                                 ? "an empty cell"
         : type == MP_POLYHEDRON                       ? "a polyhedron"
         : type == QUADRATIC_POLYGON                   ? "a quadratic polygon"
         : type == CONVEX_POINT_SET                    ? "a convex point set"
         : type >= FIRST_BEZIER && type <= LAST_BEZIER ? "a Bezier cell"
                                                       : "unknown";
}

// `file` is the mesh's, for the command that converts it.
static bool check_cell_type(const mp_dataset *dataset, const char *file, int64_t row,
                            int64_t type) {
  if (type == MP_POLYHEDRON) {
    MP_HOST_SCRATCH char *where = mp_format("%s, row %" PRId64, dataset->label, row);
    return !mp_refuse_polyhedra(file, where, false);
  }
  return mp_shape_of(type).linear ||
         mp_fail(MP_BAD_INPUT,
                 "%s, row %" PRId64 ": cell type %" PRId64
                 " (%s) is not one that meshpipe reads; triangulate the mesh",
                 dataset->label, row, type, mp_name_of_unread_type(type));
}

void mp_read_cell_types(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  uint8_t *types = out;
  if (segment->dataset->type == MP_UINT8) {
    mp_read_values(column, segment, first, rows, types);
    for (int64_t at = 0; at < rows && !mp_failed(); at++)
      if (at == 0 || types[at] != types[at - 1])
        check_cell_type(segment->dataset, segment->more[0], segment->dataset_row + first + at,
                        types[at]);
    return;
  }
  MP_HOST_SCRATCH int64_t *wide = MP_HOST_NEW(int64_t, rows);
  mp_dataset_read(segment->dataset, segment->dataset_row + first, rows, MP_INT64, wide);
  for (int64_t at = 0; at < rows && !mp_failed(); at++) {
    check_cell_type(segment->dataset, segment->more[0], segment->dataset_row + first + at,
                    wide[at]);
    types[at] = (uint8_t)wide[at];
  }
}

void mp_read_constant(const mp_column *column, const mp_segment *segment, int64_t first,
                      int64_t rows, void *out) {
  (void)first;
  if (column->type == MP_UINT8) {
    memset(out, (int)segment->shift, (size_t)rows * mp_column_row_bytes(column));
    return;
  }
  for (int64_t at = 0; at < rows * column->components; at++)
    ((int32_t *)out)[at] = (int32_t)segment->shift;
}

void mp_read_fill(const mp_column *column, const mp_segment *segment, int64_t first, int64_t rows,
                  void *out) {
  (void)segment, (void)first;
  memset(out, 0xff, (size_t)rows * mp_column_row_bytes(column));
}

void mp_column_append(mp_column *column, mp_segment segment) {
  if (segment.rows == 0)
    return;
  if (segment.rows > MP_ABSURD_COUNT - column->rows) {
    mp_fail(MP_BAD_INPUT, "%s: %" PRId64 " rows are more than any mesh has",
            segment.dataset ? segment.dataset->label : "the input", segment.rows);
    return;
  }
  segment.column_row = column->rows;
  *MP_APPEND(column->segments, column->segment_count) = segment;
  column->rows += segment.rows;
}

void mp_column_free(mp_column *column) {
  free(column->segments);
  *column = (mp_column){0};
}

static const mp_segment *find_segment(const mp_column *column, int64_t row) {
  return MP_FIND_RUN(column->segments, column->segment_count, column_row, row);
}

static void read_segment(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, char *out) {
  enum { PIECE_BYTES = 1 << 19 };
  const size_t row_bytes = mp_column_row_bytes(column);
  // Only XDMF's Mixed streams set more[1]. Each piece of one would be decoded again from a mark.
  const bool is_scanned = segment->more[1] != NULL;
  const int64_t step = 1 + (int64_t)(PIECE_BYTES / row_bytes);
  if (rows > step && segment->dataset && segment->dataset->is_parallel && !is_scanned) {
#pragma omp parallel for schedule(dynamic)
    for (int64_t at = 0; at < rows; at += step)
      segment->read(column, segment, first + at, MP_MIN(step, rows - at),
                    out + (size_t)at * row_bytes);
    if (!mp_failed())
      return;
    mp_forget_failure(); // One thread reads it again, to name the first bad row.
  }
  segment->read(column, segment, first, rows, out);
}

void mp_column_read(const mp_column *column, int64_t first, int64_t rows, void *out) {
  for (int64_t done = 0; done < rows && !mp_failed();) {
    const mp_segment *segment = find_segment(column, first + done);
    const int64_t within = first + done - segment->column_row;
    const int64_t count = MP_MIN(rows - done, segment->rows - within);
    read_segment(column, segment, within, count,
                 (char *)out + (size_t)done * mp_column_row_bytes(column));
    done += count;
  }
}

char *mp_column_locate(const mp_column *column, int64_t row) {
  const mp_segment *segment = find_segment(column, row);
  return mp_format("%s, row %" PRId64, segment->dataset->label,
                   segment->dataset_row + row - segment->column_row);
}
