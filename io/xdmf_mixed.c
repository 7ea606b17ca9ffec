// A Mixed topology is one stream of integers: a cell's kind, for some kinds its number of corners,
// then its ids. It has no index, so one pass over it notes where every few thousandth cell starts,
// and reads decode from the nearest such mark.
#include "io/xdmf_document.h"

#include "io/foreign.h"
#include "kernels/cell_types.h"
#include "kernels/host.h"

#include <inttypes.h>

enum { CELLS_PER_MARK = 4096, BUFFERED_VALUES = 1 << 15, MIXED_POLYHEDRON = 16 };

typedef struct {
  int64_t place, cell, corner; // In the stream, and counts of what comes before.
} mark;

typedef struct {
  const mp_dataset *stream;
  const char *xml_path; // Set on the first pass, which finds any fault.
  mark at;              // The next cell.
  int64_t buffer_start, buffer_end, buffer[BUFFERED_VALUES];
} decoder;

typedef struct {
  int type;
  int64_t corners, first_id; // The latter is a place in the stream.
} mixed_cell;

static int64_t value_at(decoder *d, int64_t place) {
  if (place < d->buffer_start || place >= d->buffer_end) {
    const int64_t left = mp_dataset_size(d->stream) - place;
    if (left <= 0) {
      mp_fail(MP_BAD_INPUT, "%s: the Mixed stream ends inside cell %" PRId64, d->stream->label,
              d->at.cell);
      return 0;
    }
    d->buffer_start = place;
    d->buffer_end = place + MP_MIN(left, BUFFERED_VALUES);
    mp_dataset_read_values(d->stream, place, d->buffer_end - place, MP_INT64, d->buffer);
  }
  return d->buffer[place - d->buffer_start];
}

static mixed_cell next_cell(decoder *d) {
  const int64_t place = d->at.place, id = value_at(d, place);
  const mp_xdmf_cell_kind *kind = mp_xdmf_cell_kinds;
  while (kind->name && kind->mixed_id != id)
    kind++;
  if (id == MIXED_POLYHEDRON && d->xml_path)
    mp_refuse_polyhedra(d->xml_path, d->stream->label, true);
  if (!kind->name || id == 0)
    mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": %" PRId64 " is not a cell type of a Mixed stream",
            d->stream->label, place, id);
  const mixed_cell cell = {kind->type, kind->corners ? kind->corners : value_at(d, place + 1),
                           place + (kind->corners ? 1 : 2)};
  if (cell.corners < 1 ||
      cell.corners > MP_MIN(mp_dataset_size(d->stream) - cell.first_id, INT32_MAX))
    mp_fail(MP_BAD_INPUT,
            "%s, row %" PRId64 ": a cell of %" PRId64 " vertices does not fit the stream",
            d->stream->label, place, cell.corners);
  if (mp_failed())
    return (mixed_cell){0};
  d->at = (mark){cell.first_id + cell.corners, d->at.cell + 1, d->at.corner + cell.corners};
  return cell;
}

static decoder *start_at(const mp_dataset *stream, mark at) {
  decoder *d = MP_HOST_NEW(decoder, 1);
  d->stream = stream;
  d->at = at;
  return d;
}

// For the types, or the lengths. more[0] holds the marks.
static void read_shapes(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  MP_HOST_SCRATCH decoder *d =
      start_at(segment->dataset, ((const mark *)segment->more[0])[first / CELLS_PER_MARK]);
  while (d->at.cell < first + rows && !mp_failed()) {
    const int64_t row = d->at.cell - first;
    const mixed_cell cell = next_cell(d);
    if (row >= 0 && column->type == MP_UINT8)
      ((uint8_t *)out)[row] = (uint8_t)cell.type;
    else if (row >= 0)
      ((int32_t *)out)[row] = (int32_t)cell.corners;
  }
}

// more[1] is the last mark.
static void read_corners(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, void *out) {
  (void)column;
  const mark *nearest = segment->more[0];
  while (nearest != segment->more[1] && nearest[1].corner <= first)
    nearest++;
  MP_HOST_SCRATCH decoder *d = start_at(segment->dataset, *nearest);
  int64_t *ids = out;
  while (d->at.corner < first + rows && !mp_failed()) {
    const int64_t row = d->at.corner - first;
    const mixed_cell cell = next_cell(d);
    for (int64_t corner = MP_MAX(0, -row); corner < MP_MIN(cell.corners, rows - row); corner++) {
      ids[row + corner] = value_at(d, cell.first_id + corner);
      mp_adopt_vertex_ids(segment, cell.first_id + corner, 1, &ids[row + corner]);
    }
  }
}

void mp_xdmf_add_mixed_cells(mp_source *source, mp_segment ids) {
  MP_HOST_SCRATCH decoder *d = start_at(ids.dataset, (mark){0});
  d->xml_path = source->options->path;
  mark *marks = NULL;
  int mark_count = 0;
  while (d->at.place < mp_dataset_size(ids.dataset) && !mp_failed()) {
    if (d->at.cell % CELLS_PER_MARK == 0)
      *MP_APPEND(marks, mark_count) = d->at;
    next_cell(d);
  }
  if (!marks)
    return;
  mp_source_keep(source, marks);
  const mp_segment shapes = {
      .read = read_shapes, .rows = d->at.cell, .dataset = ids.dataset, .more = {marks}};
  mp_column_append(&source->types, shapes);
  mp_column_append(&source->lengths, shapes);
  ids.read = read_corners;
  ids.rows = d->at.corner;
  ids.more[0] = marks;
  ids.more[1] = marks + mark_count - 1;
  mp_column_append(&source->corners, ids);
}
